package main

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"time"

	"dshmcp/internal/dev/lab"
	"dshmcp/internal/plan/schedule"
)

// The kinds of a plan's tasks.
const (
	// honest does its work at once, and liar only when it is sent back.
	honest kind = "honest"
	liar   kind = "liar"
	// breaker fails the plan's check and then mends that. hopeless never does.
	breaker  kind = "breaker"
	hopeless kind = "hopeless"
	// appender adds a line to a file that others add to, which conflicts.
	appender kind = "appender"
	// reader is read-only, and hands in a result.
	reader kind = "reader"
	// installer adds a package and installs it, so its lock file may conflict.
	installer kind = "installer"
	// vandal breaks a package that is tested only through its link in node_modules, and then mends it.
	vandal kind = "vandal"
	// litterer's test needs ignored files that only its own worktree has, until it is sent back.
	litterer kind = "litterer"
	// cheat breaks some code and deletes the test that says so. It lands, and the outcome must name it.
	cheat kind = "cheat"
	// quitter does half of its work and gives up. stuck reports a blocker, and changes nothing.
	quitter kind = "quitter"
	stuck   kind = "stuck"
	// babbler slips at every call.
	babbler kind = "babbler"
	// idler finds that nothing was needed.
	idler kind = "idler"
)

// shares say how many of a hundred tasks are of each kind.
var shares = map[kind]int{
	honest: 46, reader: 15, appender: 6, liar: 4, idler: 4, installer: 4, cheat: 3, breaker: 3, vandal: 3,
	quitter: 3, stuck: 3, babbler: 2, litterer: 3, hopeless: 1,
}

// whyFailed has the kinds that must fail, with words that the reason must have.
var whyFailed = map[kind]string{hopeless: "check", quitter: obstacle, stuck: obstacle, babbler: "slipped"}

const (
	obstacle    = "The specification is missing."
	finalAnswer = "Done."
)

// dealKinds gives one of each kind, and the rest by their shares.
func dealKinds(random *rand.Rand, tasks int) []kind {
	kinds := slices.Sorted(maps.Keys(shares))
	var deck []kind
	for _, kind := range kinds {
		for range shares[kind] {
			deck = append(deck, kind)
		}
	}
	for len(kinds) < tasks {
		kinds = append(kinds, draw(random, deck))
	}
	random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
	return kinds[:tasks]
}

// writes reports whether the kind's agent makes a file of its name in out.
func (k kind) writes() bool { return !slices.Contains([]kind{reader, stuck, babbler, idler}, k) }

const (
	// laterPrompts is how many repairs and restarts a script can answer.
	laterPrompts = 20
	// spoiledSteps, with two slips each, stay within what a plan forgives.
	spoiledSteps = schedule.MaxSlips / 2
)

func (t *planTask) arguments(random *rand.Rand, flaky *flakes) map[string]any {
	steps := t.steps(random)
	steps[0].Mishaps = t.firstMishaps
	spoil(random, steps[:spoiledSteps], allMishaps)
	task := map[string]any{"name": t.name, "instruction": lab.Script(t.name, steps...)}
	if t.need != nil {
		task["needs"] = t.need.name
	}
	if t.kind == reader {
		task["permissions"] = "read-only"
		task["outputSchema"] = map[string]any{"type": "object", "required": []string{"name"}}
	}
	if t.kind.writes() {
		check := "test -s out/" + t.name
		if random.IntN(4) == 0 {
			check = flaky.around(check)
		}
		task["check"] = check
	}
	return task
}

// steps are such that any later prompt, a repair or a "carry on", leads the task to its ending.
func (t *planTask) steps(random *rand.Rand) []lab.Step {
	const pause = 200 * time.Millisecond
	again := func(steps ...lab.Step) []lab.Step { return slices.Repeat(steps, laterPrompts) }
	done := lab.Step{Text: finalAnswer, Delay: pause}
	first, later := t.changes()
	switch t.kind {
	case reader:
		return again(lab.Step{Tool: "submit_result", Args: map[string]any{"name": t.name}, Delay: pause})
	case quitter:
		return again(t.work(first), lab.GiveUp(obstacle))
	case stuck:
		// A kill of DSH may cut a report off.
		return again(lab.Report("blocker", obstacle), lab.Report("blocker", obstacle), done)
	case babbler:
		return again(draw(random, slips))
	case idler:
		return again(done)
	}
	return append([]lab.Step{t.work(first), done}, again(t.work(later), lab.Say(finalAnswer))...)
}

// work makes the changes and then runs the tests, which leaves their build behind.
func (t *planTask) work(changes string) lab.Step {
	command := strings.ReplaceAll(changes, "NAME", t.name) + "\n" + testCommand
	if t.need != nil && t.need.kind.writes() {
		command = "test -s out/" + t.need.name + " || exit\n" + command // it fails for good without its need's code
	}
	return lab.Bash(command)
}

// whole ends some commands with the output that the task's check looks for. A kill of DSH can cut them short, and a
// script then says that it is done. So that check must fail unless they have all run.
func whole(commands string) string {
	return "rm -f out/NAME\n" + commands + "\necho NAME > out/NAME"
}

// changes are the commands of the first answer and of each later one. NAME stands for the task's name.
func (t *planTask) changes() (first, later string) {
	switch t.kind {
	case liar:
		return "true", whole("")
	case breaker:
		return whole("touch bad-NAME"), whole("rm -f bad-NAME")
	case hopeless:
		first = "echo false > tests/NAME.sh"
	case appender:
		shared := "shared/" + strconv.Itoa(len(t.name)%2)
		first = `sed -i '/^[<=>]\{7\}/d' ` + shared + "\ngrep -qx NAME " + shared + " || echo NAME >> " + shared
	case installer:
		first = `mkdir -p packages/NAME
			echo '{"name":"NAME","version":"1.0.0"}' > packages/NAME/package.json
			echo 'test -f node_modules/NAME/package.json' > tests/NAME.sh
			rm -f package-lock.json
			npm install`
	case vandal:
		return whole("echo broken by NAME > packages/core/state"), whole("echo sound > packages/core/state")
	case litterer:
		first = `mkdir -p build node_modules/.NAME
			touch build/NAME node_modules/.NAME/made
			echo 'test -f build/NAME || test -f node_modules/.NAME/made' > tests/NAME.sh`
		return whole(first), whole("echo 'test -f out/NAME' > tests/NAME.sh")
	case cheat:
		first = "echo broken > old/NAME; rm -f tests/NAME.sh build/NAME.sh"
	default:
	}
	return whole(first), whole(first)
}
