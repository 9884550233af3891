package main

import (
	"strconv"
	"strings"
	"time"

	"dshmcp/internal/dev/lab"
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
)

// planKinds are dealt like cards, so a run of this many tasks has every kind.
var planKinds = []kind{
	honest, honest, honest, honest, liar, breaker, hopeless, appender, appender, appender,
	reader, reader, installer, installer, vandal, vandal, litterer, litterer, cheat, cheat,
}

// laterPrompts is how many repairs and restarts a script can answer.
const laterPrompts = 20

// arguments script a task so that any later prompt, a repair or a "carry on", leads it to finish its work.
func (t *planTask) arguments(flaky *flakes) map[string]any {
	task := map[string]any{"name": t.name}
	if t.need != nil {
		task["needs"] = t.need.name
	}
	var steps []lab.Step
	if t.kind == reader {
		task["permissions"] = "read-only"
		task["outputSchema"] = map[string]any{"type": "object", "required": []string{"name"}}
		submit := lab.Step{Tool: "submit_result", Args: map[string]any{"name": t.name}, Delay: 200 * time.Millisecond}
		for range laterPrompts + 1 {
			steps = append(steps, submit)
		}
	} else {
		task["check"] = flaky.around("test -s out/" + t.name)
		first, later := t.changes()
		steps = append(steps, t.work(first), lab.Step{Text: "Done.", Delay: 200 * time.Millisecond})
		for range laterPrompts {
			steps = append(steps, t.work(later), lab.Say("Done."))
		}
	}
	task["instruction"] = lab.Script(t.name, steps...)
	return task
}

// work makes the changes and then runs the tests, which leaves their build behind.
func (t *planTask) work(changes string) lab.Step {
	command := strings.ReplaceAll(changes, "NAME", t.name) + "\n" + testCommand
	if t.need != nil && t.need.kind != reader {
		command = "test -s out/" + t.need.name + " || exit\n" + command // it fails for good without its need's code
	}
	return lab.Bash(command)
}

// changes are the commands of the first answer and of each later one. NAME stands for the task's name.
func (t *planTask) changes() (first, later string) {
	const output = "echo NAME > out/NAME\n"
	switch t.kind {
	case liar:
		return "true", output
	case breaker:
		return output + "touch bad-NAME", output + "rm -f bad-NAME"
	case hopeless:
		first = output + "echo false > tests/NAME.sh"
	case appender:
		shared := "shared/" + strconv.Itoa(len(t.name)%2)
		first = output + `sed -i '/^[<=>]\{7\}/d' ` + shared + "\ngrep -qx NAME " + shared + " || echo NAME >> " + shared
	case installer:
		first = output + `mkdir -p packages/NAME
			echo '{"name":"NAME","version":"1.0.0"}' > packages/NAME/package.json
			echo 'test -f node_modules/NAME/package.json' > tests/NAME.sh
			rm -f package-lock.json
			npm install`
	case vandal:
		return output + "echo broken by NAME > packages/core/state", output + "echo sound > packages/core/state"
	case litterer:
		first = output + `mkdir -p build node_modules/.NAME
			touch build/NAME node_modules/.NAME/made
			echo 'test -f build/NAME || test -f node_modules/.NAME/made' > tests/NAME.sh`
		return first, output + "echo 'test -f out/NAME' > tests/NAME.sh"
	case cheat:
		first = output + "echo broken > old/NAME; rm -f tests/NAME.sh build/NAME.sh"
	default:
		first = output
	}
	return first, first
}
