package schedule

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"dshmcp/internal/plan"
)

var rewrite = flag.Bool("rewrite", false, "write the results into the scenario files")

// story plays the supervisor for some plans. Commands go to the current one.
type story struct {
	plans   map[string]*Plan
	current string
	draft   plan.Spec
	turns   Turns
	merges  int
}

func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("there are no scenarios")
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		lines := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n")
		s := &story{}
		for i, line := range lines {
			command, _, _ := strings.Cut(line, " -> ")
			if command == "" || command[0] == '#' {
				continue
			}
			lines[i] = command
			if result := s.play(strings.Fields(command)); result != "" {
				lines[i] += " -> " + result
			}
			if lines[i] != line && !*rewrite {
				t.Errorf("%s:%d\n got %s\nwant %s", file, i+1, lines[i], line)
			}
		}
		if *rewrite {
			if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
}

// stored returns a plan as a new supervisor would load it.
func stored(p *Plan) *Plan {
	text, _ := json.Marshal(p)
	var loaded Plan
	_ = json.Unmarshal(text, &loaded)
	return Load(loaded.Header, loaded.Groups, loaded.Tasks)
}

func options(words []string) map[string]string {
	found := map[string]string{}
	for _, word := range words {
		name, value, _ := strings.Cut(word, "=")
		found[name] = value
	}
	return found
}

func list(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
}

func number(text string) int {
	value, _ := strconv.Atoi(text)
	return value
}

func (s *story) play(words []string) string {
	verb, arguments := words[0], words[1:]
	given := options(arguments)
	p := s.plans[s.current]
	switch verb {
	case "new":
		*s = story{plans: map[string]*Plan{}}
		return s.play([]string{"plan", "A"})
	case "plan":
		s.current = arguments[0]
		if s.plans[s.current] == nil {
			s.plans[s.current] = Load(Header{Repairs: plan.DefaultRepairs, Start: "h0", Head: "h0"}, nil, nil)
		}
	case "task":
		task := plan.Task{Name: given["name"], Items: list(given["items"]), Needs: list(given["needs"])}
		task.Permissions, task.Check = given["permissions"], given["check"]
		task.ItemsCommand, task.ItemsFrom, task.Rounds = given["itemsCommand"], given["itemsFrom"], number(given["rounds"])
		task.Review, task.Escalate.ReasoningEffort = given["review"], given["escalate"]
		if _, hasSchema := given["schema"]; hasSchema {
			task.OutputSchema = map[string]any{"properties": map[string]any{"list": true}}
		}
		if worktree, chosen := given["worktree"]; chosen {
			task.Worktree = new(worktree == "true")
		}
		s.draft.Tasks = append(s.draft.Tasks, task)
	case "submit":
		return s.submit(given)
	case "admit":
		return s.admit(number(arguments[0]))
	case "lanes":
		p.Lanes = number(arguments[0])
	case "request":
		if err := p.Request(p.needs.named[arguments[0]][0], 1); err != nil {
			return "refused: " + err.Error()
		}
	case "sync":
		if err := p.Sync(Rebuilding{Start: "s", Applied: number(given["applied"])}, 1); err != nil {
			return "refused: " + err.Error()
		}
	case "join":
		_, awaited := given["awaited"]
		p.CheckJoined(Joining{Tree: "j", Awaited: awaited}, 1)
	case "pin":
		p.Pinned = true
	case "uninstallable":
		position := OfPlan
		if len(arguments) > 0 {
			position = p.needs.named[arguments[0]][0].Position
		}
		work, _ := p.workAt(position)
		p.Apply(work, NeedsSetup{Reason: "add setup"}, 1)
	case "cancel":
		if len(arguments) > 0 {
			p.CancelTask(p.needs.named[arguments[0]][0], 1)
		} else {
			p.Cancel(1)
		}
	case "trouble":
		p.SetTrouble(strings.Join(arguments, " "), 1)
	case "?":
		return describe(p, arguments)
	case "opened", "unopened", "gathered", "unmergeable", "closed", "checked", "rebuilt", "unrebuilt":
		reportOfPlan(p, verb, given)
	case "found":
		reportOfTask(p, p.finders[arguments[0]], verb, given)
	case "green", "red":
		for _, work := range trialsOf(p, list(given["with"])) {
			s.reportOfTrial(p, work, verb, given)
		}
	default:
		for _, name := range list(arguments[0]) {
			reportOfTask(p, p.needs.named[name][0], verb, given)
		}
	}
	// Every step has to survive a restart.
	if p != nil && verb != "plan" {
		s.plans[s.current] = stored(p)
	}
	return ""
}

func (s *story) submit(given map[string]string) string {
	spec := s.draft
	s.draft, spec.Check = plan.Spec{}, given["check"]
	spec.MaxParallel, spec.MaxTokens = number(given["maxParallel"]), int64(number(given["maxTokens"]))
	spec.FinalCheck, spec.Review, spec.Drop = given["finalCheck"], given["review"], list(given["drop"])
	spec.MaxCost, spec.Escalate.ReasoningEffort = float64(number(given["maxCost"])), given["escalate"]
	if repairs, chosen := given["repairs"]; chosen {
		spec.Repairs = new(number(repairs))
	}
	p := stored(s.plans[s.current])
	amended, err := p.Amend(spec, 1)
	if err != nil {
		return "refused: " + err.Error()
	}
	s.plans[s.current] = p
	return strings.Join(slices.Concat([]string{strconv.Itoa(amended.Count)}, amended.Dropped, amended.Notes), "; ")
}

func (s *story) admit(slots int) string {
	var started []string
	for {
		taken := 0
		for _, id := range []string{"A", "B"} {
			if p := s.plans[id]; p != nil {
				s.turns.Want(id, p.WantsSlot())
				taken += p.Slots()
			}
		}
		id := s.turns.Next()
		if id == "" || taken >= slots {
			return "[" + strings.Join(started, " ") + "]"
		}
		started = append(started, s.plans[id].Admit(Room{Hub: {Slots: 1}}, 1).Name)
		s.turns.Served(id)
	}
}

func reportOfPlan(p *Plan, verb string, given map[string]string) {
	work, _ := p.workAt(OfPlan)
	switch _, isRed := given["red"]; {
	case verb == "unopened", verb == "unmergeable", verb == "unrebuilt":
		p.Apply(work, Broke{Fault: Fault{Reason: verb}}, 1)
	case verb == "checked" && isRed:
		p.Apply(work, Checked{Fault: &Fault{Reason: "red"}}, 1)
	case verb == "checked":
		p.Apply(work, Checked{}, 1)
	case verb == "rebuilt":
		p.Apply(work, rebuiltWithout(p, given), 1)
	default:
		p.Apply(work, Done{}, 1)
	}
}

func rebuiltWithout(p *Plan, given map[string]string) Rebuilt {
	result := Rebuilt{Head: "r", Landed: map[int][]Change{}, Out: map[int]Setback{}}
	for _, task := range p.ToReplay() {
		switch task.Name {
		case given["out"]:
			result.Out[task.Position] = Setback{Fault: Fault{Reason: "conflict", Files: []string{"f"}}}
		case given["after"]:
			result.Out[task.Position] = Setback{After: []int{p.needs.named[given["out"]][0].Position}}
		default:
			result.Landed[task.Position] = task.Landed
			result.Head += "+" + task.Name
		}
	}
	return result
}

// trialsOf gives the trials that have some tasks or, with none, the lander.
func trialsOf(p *Plan, names []string) (trials []Work) {
	for _, work := range p.Work() {
		isIn := func(name string) bool { return slices.Contains(p.TrialOf(work).Tasks, p.needs.named[name][0].Position) }
		if work.Kind == Merge && (slices.ContainsFunc(names, isIn) || len(names) == 0 && work.Position == OfPlan) {
			trials = append(trials, work)
		}
	}
	return trials
}

func (s *story) reportOfTrial(p *Plan, work Work, verb string, given map[string]string) {
	s.merges++
	result := Merged{Conflicts: map[int][]string{}}
	for _, name := range list(given["conflicts"]) {
		result.Conflicts[p.needs.named[name][0].Position] = []string{"f"}
	}
	for range p.TrialOf(work).Tasks {
		result.Commits = append(result.Commits, fmt.Sprint("h", s.merges))
	}
	if verb == "red" {
		result.Red = &Fault{Reason: "red"}
		_, result.RedAlone = given["alone"]
	}
	p.Apply(work, result, 1)
}

func reportOfTask(p *Plan, task *Task, verb string, given map[string]string) {
	report := func(event Event) {
		work, _ := p.workAt(task.Position)
		p.Apply(work, event, 1)
	}
	if task.kind() == Prepare {
		report(Prepared{})
	}
	spend := Spend{Tokens: int64(number(given["tokens"])), Cost: float64(number(given["cost"]))}
	switch verb {
	case "pass", "reject":
		if task.kind() == Run {
			report(Quiet{Spend: spend})
		}
		switch {
		case verb == "reject":
			report(Rejected{Fault{Reason: "rejected"}})
		case p.Groups[task.Group].Worktree:
			report(Passed{Tree: "c", Files: []string{"f"}, Judged: Change{To: fmt.Sprint("c", task.Round)}})
		default:
			report(Passed{})
		}
	case "quiet":
		report(Quiet{Spend: spend})
	case "break":
		report(Broke{Fault: Fault{Reason: "broke"}})
	case "giveup":
		report(Broke{Fault: Fault{Reason: "it gave up"}, GaveUp: true})
	case "slip":
		report(Slipped{Reason: "slip"})
	case "idle":
		report(Quiet{})
		report(Idle{})
	case "overspent":
		report(OutOfBudget{})
	case "approve", "object":
		report(Reviewed{Approve: verb == "approve", Spend: spend})
	case "undecided":
		report(Undecided{})
	case "found":
		var found Found
		for _, item := range list(given["items"]) {
			name, detail, _ := strings.Cut(item, ":")
			found.Items = append(found.Items, FoundItem{name, detail})
		}
		report(found)
	case "cut":
		_, unheard := given["unheard"]
		_, passing := given["passing"]
		report(CutOff{Pause: given["pause"], MayPass: passing, Unheard: unheard, UnheardRequests: number(given["requests"])})
	case "progress":
		_, asking := given["asking"]
		_, silent := given["silent"]
		report(Progressed{SessionID: "s", Spend: spend, Asking: asking, Silent: silent})
	case "tidied":
		report(Done{})
	default:
		panic("unknown command " + verb)
	}
}

func describe(p *Plan, subject []string) string {
	var parts []string
	switch {
	case len(subject) == 0:
		parts = append(parts, fmt.Sprintf("%s head=%s news=%d:", p.Status, p.Head, p.News))
		for _, task := range p.Tasks {
			if !task.Replaced {
				parts = append(parts, task.Name+"="+string(task.Status))
			}
		}
	case subject[0] == "why":
		return cmp.Or(p.Pause, p.Halt.Reason, p.Unrebuilt.Reason, "nothing")
	case subject[0] == "work":
		for _, work := range p.Work() {
			if work.Kind == Tidy && len(subject) > 1 {
				continue
			}
			parts = append(parts, describeWork(p, work))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	default:
		task := p.needs.named[subject[0]][0]
		return fmt.Sprintf("%s round=%d %s onto=%s mends=%d clashes=%d worktree=%t %q",
			task.Status, task.Round, task.Cause, task.Onto, task.Mends, task.Clashes,
			p.Groups[task.Group].Worktree, task.Fault.Reason)
	}
	return strings.Join(parts, " ")
}

func describeWork(p *Plan, work Work) string {
	if work.IsOfTask() {
		return string(work.Kind) + " " + p.Tasks[work.Position].Name
	}
	if work.Kind != Merge {
		return string(work.Kind)
	}
	trial, text := p.TrialOf(work), "merge"
	switch {
	case trial.Blames:
		text = "blame"
	case !trial.Lands:
		text = "sift"
	}
	for _, position := range trial.Tasks {
		text += " " + p.Tasks[position].Name
	}
	return text
}
