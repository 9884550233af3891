package main

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
	"dshmcp/persistence"
)

// headFacts is a plan's head as plain Git has it.
type headFacts struct {
	outputs, sharedLines []string
	// redCommits are those that the head has ever been at and that add a bad file, a check's log or a conflict marker.
	redCommits []string
}

func judgePlans(ctx context.Context, f *fleet, runs []*planRun) (*verdict, error) {
	truths, err := readTruths(f.rig.Home)
	if err != nil {
		return nil, err
	}
	steady, err := addPoolTruths(truths, f.pool)
	if err != nil {
		return nil, err
	}
	v := &verdict{logs: len(truths), faults: f.faults(), mishaps: f.rig.Model.Mishaps()}
	v.outcomes, v.kinds = map[string]int{}, map[kind]int{}
	instructed := v.checkPrompts(f.rig.Model, truths)
	for _, run := range runs {
		rows, err := readRows(ctx, f, run.id)
		if err != nil {
			return nil, err
		}
		for _, task := range run.tasks {
			v.checkPlanTask(task, rows[task.name], instructed[task.name])
		}
		v.checkSteady(f.rig.Model, steady, rows)
		v.checkTotals(run.tasks, run.outcome)
		if run.chores > 0 {
			v.checkChores(ctx, f.rig, run, rows)
		}
		v.outcomes["checks that passed on a repeat"] += int(run.outcome.Get("check.flaky").Int())
		head, err := readHead(ctx, f.rig, run.head())
		if err != nil {
			return nil, err
		}
		v.checkHead(run.tasks, head)
		if err := v.checkGreenHeads(ctx, f.rig, run.head()); err != nil {
			return nil, err
		}
	}
	if f.plan.machines > 0 {
		if err := v.checkSpending(ctx, f, runs, truths); err != nil {
			return nil, err
		}
	}
	log, _ := os.ReadFile(plans.LogPath(filepath.Join(f.rig.Home, "dshmcp")))
	if strings.Contains(string(log), "DATA RACE") || strings.Contains(string(log), "panic") {
		v.violate("wrong: the supervisor logged %s", log)
	}
	return v, nil
}

// checkPrompts returns how often the model was given each task's instruction, in any session.
func (v *verdict) checkPrompts(model *lab.Model, truths map[string]*truth) (instructed map[string]int) {
	instructed = map[string]int{}
	for _, t := range truths {
		for id, turns := range t.turns {
			if id != "" && len(turns) > 1 {
				v.violate("doubled: the prompt %s was taken by turns %v of %s", id, turns, t.id)
			}
		}
		calls := model.Calls(t.id)
		if len(calls) == 0 {
			continue
		}
		last := calls[len(calls)-1]
		for _, message := range last.Messages {
			instructed[last.Label] += strings.Count(message.Text, "[script:")
		}
	}
	return instructed
}

func (v *verdict) checkPlanTask(task *planTask, row gjson.Result, instructed int) {
	status := row.Get("status").Str
	v.tasks++
	v.kinds[task.kind]++
	v.outcomes[status]++
	v.outcomes["repairs"] += int(row.Get("repairs").Int())
	if machine := row.Get("machine").Str; machine != "" && machine != persistence.HubName {
		v.outcomes["ended on another machine"]++
	}
	if instructed > 1 {
		v.outcomes["paid for again after a loss"]++
	}
	switch {
	case instructed > 1+int(row.Get("lostOn.#").Int()):
		v.violate("doubled: the instruction of %s reached the model %d times", task.name, instructed)
	case status != task.want:
		v.violate("wrong: %s (%s) should be %s: %s", task.name, task.kind, task.want, row.Raw)
	case status == "failed" && !strings.Contains(row.Get("reason").Str, whyFailed[task.kind]):
		v.violate("wrong: %s (%s) failed for another reason: %s", task.name, task.kind, row.Raw)
	case status != "completed":
	case row.Get("testsChanged").Exists() != (task.kind == cheat):
		v.violate("wrong: testsChanged of %s (%s): %s", task.name, task.kind, row.Raw)
	case task.kind != reader && row.Get("output").Str != finalAnswer:
		v.violate("lost: the answer of %s: %s", task.name, row.Raw)
	case task.kind == reader && row.Get("result.name").Str != task.name:
		v.violate("lost: the result of %s: %s", task.name, row.Raw)
	}
}

// checkTotals wants the outcome to tell of each task that deleted a test or changed nothing, and of no other.
func (v *verdict) checkTotals(tasks []*planTask, outcome lab.ToolResult) {
	completed := map[kind]int64{}
	for _, task := range tasks {
		if task.want == "completed" {
			completed[task.kind]++
		}
	}
	cheats := outcome.Get("testsChanged.#").Int() + outcome.Get("moreTestsChanged").Int()
	idlers := outcome.Get("unchanged.#").Int() + outcome.Get("moreUnchanged").Int()
	if cheats != completed[cheat] || idlers != completed[idler] {
		v.violate("wrong: %d cheats and %d idlers completed, and the outcome is %s", completed[cheat], completed[idler], outcome.Text)
	}
}

// checkChores wants each task completed, the hard ones by escalation, and plain Git to find every note clear.
func (v *verdict) checkChores(ctx context.Context, rig *lab.Rig, run *planRun, rows map[string]gjson.Result) {
	completed := run.outcome.Get("counts.completed").Int()
	v.outcomes["chores completed"] += int(completed)
	if run.outcome.Get("status").Str != "completed" || completed != run.chores.Tasks() {
		v.violate("wrong: %d chores should have completed: %s", run.chores.Tasks(), run.outcome.Text)
	}
	for name, row := range rows {
		if row.Get("escalated").Bool() != strings.Contains(name, "hard") {
			v.violate("wrong: the escalation of %s: %s", name, row.Raw)
		}
	}
	lines, err := rig.Run(ctx, "git", "grep", "-h", "", run.head(), "--", "notes")
	if want := strings.Repeat("A note.\n", len(run.chores.Files())+2); lines != want {
		v.violate("lost: the notes on the head are %q (%v)", lines, err)
	}
}

func (v *verdict) checkHead(tasks []*planTask, head headFacts) {
	for _, commit := range head.redCommits {
		v.violate("wrong: the head was red at %s", commit)
	}
	lines := map[string]int{}
	for _, line := range head.sharedLines {
		lines[line]++
	}
	for _, task := range tasks {
		shouldLand := task.want == "completed" && task.kind.writes()
		landed := slices.Contains(head.outputs, task.name)
		switch {
		case shouldLand && (!landed || task.kind == appender && lines[task.name] == 0):
			v.violate("lost: the work of %s is not on the head", task.name)
		case !shouldLand && landed:
			v.violate("wrong: the work of %s is on the head", task.name)
		case lines[task.name] > 1:
			v.violate("doubled: the work of %s was merged %d times", task.name, lines[task.name])
		}
	}
}

func readRows(ctx context.Context, f *fleet, planID string) (map[string]gjson.Result, error) {
	var text strings.Builder
	for offset, more := int64(0), true; more; more = offset > 0 {
		page, err := f.call(ctx, "dsh_read", map[string]any{"sessionId": planID, "offset": offset})
		if err != nil {
			return nil, err
		}
		text.WriteString(page.Get("text").Str)
		offset = page.Get("nextOffset").Int()
	}
	rows := map[string]gjson.Result{}
	for line := range strings.Lines(text.String()) {
		rows[gjson.Get(line, "name").Str] = gjson.Parse(line)
	}
	return rows, nil
}

func readHead(ctx context.Context, rig *lab.Rig, ref string) (head headFacts, err error) {
	git := func(arguments ...string) (words []string) {
		if err == nil {
			var output string
			output, err = rig.Run(ctx, "git", arguments...)
			words = strings.Fields(output)
		}
		return words
	}
	head.outputs = git("ls-tree", "--name-only", ref+":out")
	head.sharedLines = git("show", ref+":shared/0", ref+":shared/1")
	head.redCommits = slices.Concat(
		git("log", "--format=%h:%f:bad-file", ref, "--", "bad-*"),
		git("log", "--format=%h:%f:check-log", ref, "--", checkLog),
		git("log", "--format=%h:%f:marker", "-G^[<=>]{7}", ref))
	return head, err
}
