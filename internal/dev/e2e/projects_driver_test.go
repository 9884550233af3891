//go:build linux

package e2e

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"dshmcp/internal/dev/lab"
)

// projectPatience allows for installs and compilers on a busy machine.
const projectPatience = 20 * time.Minute

// project is a small repository that its real tools install. Each text is a shell command, run at its top.
type project struct {
	name string
	// sources name its files in testdata/projects.
	sources []string
	// create is the first install, which writes the lock file. The default is install.
	create string
	// install is what a user runs in a fresh clone, and after a pull.
	install string
	// activate is what the user has run in the shell that submits the plan.
	activate string
	check    string
	// link and setup are each tried in a plan of their own, unless they are empty.
	link  []string
	setup string
	// dependencies are shell words for the user's installed files, which no plan may change.
	dependencies string

	edits
	// add and remove change the manifest. What is added is for edits.useAdded; what is removed is still used.
	add, remove string
}

// edits are what agents do to a project's sources.
type edits struct {
	// sound adds a function and a test of it, which fails on the checkout's code.
	sound string
	// breaking makes an existing test fail with "wrong total". That test passes on the checkout's code.
	// Its line is not beside that of sound, so the two do not conflict.
	breaking string
	// useAdded writes a test that needs a new dependency.
	useAdded string
	// missing is what the tools say once the used dependency is gone.
	missing string
}

// projectsDSH starts a DSH outside the temp folder, whose user has these toolchains.
func projectsDSH(t *testing.T, toolchains ...lab.Toolchain) *lab.DSH {
	t.Helper()
	dsh := outsideTemp(t)
	w := patientWorld(t, dsh).needs02()
	w.must(dsh.Equip(w.ctx, toolchains...))
	w.boot()
	t.Cleanup(w.supervisorGone)
	return dsh
}

func patientWorld(t *testing.T, dsh *lab.DSH) *world {
	t.Helper()
	w := newWorld(t, dsh)
	ctx, cancel := context.WithTimeout(context.Background(), projectPatience)
	t.Cleanup(cancel)
	w.ctx = ctx
	return w
}

// everyPlanInstalls is set by make test-projects, which has the time.
var everyPlanInstalls = os.Getenv("DSHMCP_LONG") != ""

// tryPlans runs a plan with each way of giving a worktree its dependencies.
// They take turns, since a tool's cache is not always safe for two first installs at once.
func (p project) tryPlans(t *testing.T, dsh *lab.DSH) {
	t.Run(p.name, func(t *testing.T) {
		t.Parallel()
		t.Run("check", func(t *testing.T) { p.tryPlan(patientWorld(t, dsh), nil) })
		if p.link != nil {
			t.Run("link", func(t *testing.T) { p.tryPlan(patientWorld(t, dsh), args{"link": p.link}) })
		}
		if p.setup != "" {
			t.Run("setup", func(t *testing.T) { p.tryPlan(patientWorld(t, dsh), args{"setup": p.setup}) })
		}
	})
}

func (p project) tryPlan(w *world, fields args) {
	p.checkOut(w)
	installed := p.fingerprint(w)
	c := w.serve(p.activatedVariables(w)...)
	plan := args{"check": p.check, "repairs": 0}
	maps.Copy(plan, fields)
	tasks := []args{p.task(w, "sound", nil, p.sound), p.task(w, "breaks", nil, p.breaking)}
	// Installs take most of the time, so make test changes the dependencies in one plan of each project.
	changesDependencies := fields == nil || everyPlanInstalls
	if changesDependencies {
		// The second waits for the first's change to the manifest, so that a conflict is not why it fails.
		tasks = append(tasks, p.task(w, "adds", nil, p.add, p.useAdded), p.task(w, "removes", args{"needs": "adds"}, p.remove))
	}
	receipt := c.plan(plan, tasks...)

	ended := c.ended(receipt)
	rows := c.rows(receipt)
	w.t.Cleanup(func() { logAgentsIfFailed(w, ended, rows) })
	ended.is("counts.completed", len(tasks)/2, "counts.failed", len(tasks)/2, "check.passed", true, "testsChanged", nil)
	contains(w.t, w.toldTo(rows["sound"].is("status", "completed").id()), agentSawGreen)
	contains(w.t, w.toldTo(rows["breaks"].is("status", "failed").id()), agentSawRed)
	contains(w.t, rows["breaks"].str("tail"), "wrong total")

	applied := c.call("dsh_apply", args{"sessionIds": receipt.planID()})
	appliedFiles := strings.ToLower(applied.str("applied.0.files.#.path"))
	contains(w.t, appliedFiles, "half")
	if changesDependencies {
		contains(w.t, w.toldTo(rows["adds"].is("status", "completed").id()), agentSawGreen)
		contains(w.t, rows["removes"].is("status", "failed").str("tail"), p.missing)
		contains(w.t, appliedFiles, "added")
	}
	p.requireUnchanged(w, installed)
	p.requireGreenClone(w)
	p.requireGreen(w)
}

func logAgentsIfFailed(w *world, outcome reply, rows map[string]reply) {
	if !w.t.Failed() {
		return
	}
	w.t.Logf("the outcome: %s", outcome.Text)
	for _, row := range rows {
		w.t.Log(row.Text)
		if calls := w.Model.Calls(row.id()); len(calls) > 0 {
			for _, message := range calls[len(calls)-1].Messages {
				if message.Role == "tool" {
					w.t.Logf("its agent saw: %q", message.Text)
				}
			}
		}
	}
}

const (
	agentSawGreen = "my tests passed"
	agentSawRed   = "my tests failed"
)

// task is an agent that makes its changes, and then runs the tests.
func (p project) task(w *world, name string, extra args, changes ...string) args {
	work := lab.Bash(p.activated("set -e\n" + strings.Join(changes, "\n")))
	test := lab.Bash(p.activated(fmt.Sprintf("%s && echo %s || echo %s", p.check, agentSawGreen, agentSawRed)))
	for _, step := range []lab.Step{work, test} {
		step.Args["timeoutMs"] = 10 * time.Minute.Milliseconds()
	}
	return planTask(w.t.Name(), name, extra, work, test)
}

func (p project) activated(commands string) string { return p.activate + "\n" + commands }

// activatedVariables are those that activation changes in the user's shell.
func (p project) activatedVariables(w *world) []string {
	printed := w.shell(p.activated(`env | grep -E '^(PATH|VIRTUAL_ENV)='`))
	return strings.Split(strings.TrimSpace(printed), "\n")
}

var sourceHeader = regexp.MustCompile(`(?m)^-- (\S+) --\n`)

// checkOut leaves the world in the project: committed, installed and tested once, as a user's would be.
func (p project) checkOut(w *world) {
	w.t.Helper()
	w.dir = filepath.Join(w.dir, "shop")
	for _, source := range p.sources {
		archive, err := os.ReadFile(filepath.Join("testdata", "projects", source+".txt"))
		w.must(err)
		contents := sourceHeader.Split(string(archive), -1)[1:]
		for i, header := range sourceHeader.FindAllStringSubmatch(string(archive), -1) {
			w.write(filepath.Join(w.dir, header[1]), contents[i])
		}
	}
	w.shell(cmp.Or(p.create, p.install))
	w.commit(nil)
	w.shell(p.activated(p.check))
}

// fingerprint has a line for each installed file's mode or target, and one for its content.
func (p project) fingerprint(w *world) []string {
	w.t.Helper()
	const list = `find %s -printf '%%p %%m %%l\n' -type f -exec sha256sum {} + > ../fingerprint; cat ../fingerprint`
	return slices.Sorted(strings.Lines(w.shell(fmt.Sprintf(list, p.dependencies))))
}

func (p project) requireUnchanged(w *world, before []string) {
	w.t.Helper()
	after := p.fingerprint(w)
	if !slices.Equal(before, after) {
		w.t.Fatalf("the user's dependencies changed.\nGone: %.2000s\nNew: %.2000s",
			strings.Join(onlyIn(before, after), ""), strings.Join(onlyIn(after, before), ""))
	}
}

func onlyIn(lines, sortedOthers []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		_, found := slices.BinarySearch(sortedOthers, line)
		return found
	})
}

func (p project) requireGreen(w *world) {
	w.t.Helper()
	w.shell(p.install)
	w.shell(p.activated(p.check))
}

// requireGreenClone commits the applied work, and tests it where nothing but Git's files has been.
func (p project) requireGreenClone(w *world) {
	w.t.Helper()
	w.commit(nil)
	clone := patientWorld(w.t, w.DSH)
	clone.git("clone", "-q", w.dir, "shop")
	clone.dir = filepath.Join(clone.dir, "shop")
	p.requireGreen(clone)
}
