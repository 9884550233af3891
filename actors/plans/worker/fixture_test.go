//go:build unix

package worker

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"dshmcp/actors/plans"
	"dshmcp/actors/plans/agent"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var gitEnv = []string{
	"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@localhost",
	"GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@localhost",
}

func bash(ctx context.Context, dir, script string, env ...string) (output string, code int) {
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.Env = dir, append(append(os.Environ(), gitEnv...), env...)
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// world is a checkout and one plan on it. It plays the supervisor, the agents and the sandbox.
// An instruction is a script for each round, the rounds divided by " | ".
type world struct {
	t      *testing.T
	root   string
	parts  Parts
	worker *Worker
	held   *planstore.Held
	// heads are those that the plan has moved to.
	heads []string
	// refusals are the errors after which work was tried again.
	refusals []error

	mu sync.Mutex
	// prompts counts those of each task's author, by position.
	prompts map[int]int
	// crashes reports whether the supervisor dies just after a command has run.
	crashes func(command string) bool
	// dying is a script that a command which was cut off still runs in dyingIn, as late as it can.
	dying, dyingIn string
}

func newWorld(t *testing.T, files string) *world {
	t.Parallel()
	top := must(filepath.EvalSymlinks(t.TempDir()))
	w := &world{t: t, prompts: map[int]int{}, root: filepath.Join(top, "shop")}
	must(0, os.Mkdir(w.root, 0o700))
	w.user("git init -qb main --template=; " + files + "\ngit add -A; git commit -qm start")
	state := filepath.Join(top, "home", "dshmcp")
	store := persistence.New(state)
	t.Cleanup(func() { _ = store.Close() })
	w.parts = Parts{Agents: w, Shell: w, Git: checkout.New(filepath.Dir(state), state), Store: store.Plans(), MaxChecks: 4}
	w.worker = New(w.parts)
	return w
}

func (w *world) user(script string) string {
	w.t.Helper()
	output, code := bash(w.t.Context(), w.root, "set -e; "+script)
	if code != 0 {
		w.t.Fatalf("%s: %s", script, output)
	}
	return output
}

const planID = "plan-0123"

// run submits a plan, or amends the one there is, and works until nothing is left to do.
func (w *world) run(rules plan.Rules, tasks ...plan.Task) *schedule.Plan {
	w.t.Helper()
	ctx := w.t.Context()
	rules.Workspace = w.root
	submission := planstore.Submission{Caller: "test", Spec: plan.Spec{Rules: rules, Tasks: tasks, PlanID: planID}, Now: 1}
	if w.held == nil {
		start := strings.TrimSpace(w.user("git rev-parse HEAD"))
		submission.New = &planstore.Record{
			ID: planID, Header: schedule.Header{Start: start, Head: start}, Terms: planstore.Terms{Rules: rules},
		}
	}
	must(w.parts.Store.Submit(ctx, submission))
	w.held = planstore.Hold(planID)
	return w.finish()
}

func (w *world) finish() *schedule.Plan {
	w.t.Helper()
	for {
		w.update(func(p *schedule.Plan) {
			p.Lanes = w.parts.MaxChecks
			for p.WantsSlot() {
				p.Admit(schedule.Room{schedule.Hub: {Slots: 1}}, 1)
			}
		})
		if w.held.Plan.Idle() {
			return w.held.Plan
		}
		w.doAll()
	}
}

func (w *world) update(change func(*schedule.Plan)) {
	must(0, w.parts.Store.Update(w.t.Context(), w.held, planstore.Unsynced, change))
}

var errCrash = errors.New("the supervisor was killed")

// killer is the key of the function that ends a piece of work's context, so that it can tidy nothing.
type killer struct{}

// doAll does all that is due side by side.
func (w *world) doAll() {
	w.t.Helper()
	all := w.held.Plan.Work()
	events, errs := make([]schedule.Event, len(all)), make([]error, len(all))
	var working sync.WaitGroup
	for i, work := range all {
		a := plans.Assign(w.held, work)
		working.Go(func() {
			ctx, kill := context.WithCancel(w.t.Context())
			defer kill()
			if events[i] = (schedule.Done{}); work.Kind != schedule.Gather {
				events[i], errs[i] = w.worker.Do(context.WithValue(ctx, killer{}, kill), a, nil)
			}
		})
	}
	working.Wait()
	for i, work := range all {
		switch {
		case errors.Is(errs[i], errCrash):
			w.worker = New(w.parts)
		case errs[i] != nil && strings.Contains(errs[i].Error(), "is gone") && len(w.refusals) == 0:
			w.refusals = append(w.refusals, errs[i])
		case errs[i] != nil:
			w.t.Fatalf("%+v: %v", work, errs[i])
		default:
			head := w.held.Plan.Head
			w.update(func(p *schedule.Plan) { p.Apply(work, events[i], 1) })
			if w.held.Plan.Head != head {
				w.heads = append(w.heads, w.held.Plan.Head)
			}
		}
	}
}

func (w *world) Run(ctx context.Context, a assignment, _ func(schedule.Progressed)) (schedule.Event, error) {
	w.letDie(ctx)
	rounds := strings.Split(must(w.parts.Store.Submitted(ctx, planID, a.Task.Group)).Instruction, " | ")
	dir := w.root
	if worktree := must(checkout.DecodeWorktree(a.Task.Worktree)); worktree != nil {
		dir = worktree.Dir
	}
	w.mu.Lock()
	round := w.prompts[a.Position]
	w.prompts[a.Position]++
	w.mu.Unlock()
	if round < len(rounds) {
		detail := must(w.parts.Store.Detail(ctx, planID, a.Task))
		if output, code := bash(ctx, dir, rounds[round], "ITEM="+a.Task.Item, "DETAIL="+detail); code != 0 {
			w.t.Errorf("the agent of %s failed: %s", a.Task.Name, output)
		}
	}
	return schedule.Quiet{}, nil
}

// Review objects to a diff that adds the words of the plan's review.
func (w *world) Review(_ context.Context, a assignment, diff string, _ func(schedule.Progressed)) (schedule.Event, error) {
	return schedule.Reviewed{Approve: !strings.Contains(diff, "+"+a.Terms.Review)}, nil
}

func (w *world) JudgeResult(context.Context, assignment, plan.Task) (*schedule.Fault, error) {
	return nil, nil
}

func (w *world) PutAway(context.Context, assignment, func(schedule.Progressed)) (agent.Parting, error) {
	return agent.Idle, nil
}

func (w *world) NeedDSH(context.Context) error               { return nil }
func (w *world) Probe(context.Context) error                 { return nil }
func (w *world) CountDelegated(context.Context) (int, error) { return 0, nil }

// RunCheck is the weakest sandbox that DSH has: one that hides nothing.
func (w *world) RunCheck(ctx context.Context, call bridge.CheckCall) (bridge.CheckEnding, error) {
	var env []string
	for name, value := range call.Setting.Env {
		env = append(env, name+"="+os.ExpandEnv(value))
	}
	output, code := bash(ctx, call.Dir, call.Script, env...)
	if call.MaxListBytes > 0 {
		list, _ := bash(ctx, call.Dir, "exec 2>/dev/null\n"+call.Script, env...)
		return bridge.CheckEnding{ExitCode: &code, List: list, Output: strings.TrimPrefix(output, list)}, nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.crashes != nil && w.crashes(call.Command) {
		ctx.Value(killer{}).(context.CancelFunc)()
		w.dyingIn = call.Dir
		return bridge.CheckEnding{}, errCrash
	}
	return bridge.CheckEnding{ExitCode: &code, Output: output}, nil
}

func (w *world) EndChecks(ctx context.Context, _ string) error {
	if ctx.Err() != nil {
		return errCrash
	}
	w.letDie(ctx)
	return nil
}

func (w *world) letDie(ctx context.Context) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.dying != "" && w.dyingIn != "" {
		bash(ctx, w.dyingIn, w.dying)
		w.dyingIn = ""
	}
}

func task(name, instruction string) plan.Task { return plan.Task{Name: name, Instruction: instruction} }

func checked(name, instruction, check string) plan.Task {
	return plan.Task{Name: name, Instruction: instruction, Check: check}
}

// expect compares how the tasks stand with words such as "a=completed".
func (w *world) expect(p *schedule.Plan, want string) {
	w.t.Helper()
	var got, faults []string
	for _, task := range p.Tasks {
		word := task.Name + "=" + string(task.Status)
		if task.Status == schedule.Completed && len(task.TestsChanged) > 0 {
			word += "(" + strings.Join(task.TestsChanged, ",") + ")"
		}
		got, faults = append(got, word), append(faults, task.Fault.Reason+" "+task.Fault.Tail)
	}
	if strings.Join(got, " ") != want {
		w.t.Fatalf("got %s, want %s\n%q %+v\n%s", got, want, p.Pause, p.Halt, strings.Join(faults, "\n"))
	}
}

func (w *world) expectMerged(p *schedule.Plan, want string) {
	w.t.Helper()
	if got := strings.Fields(w.user("git diff --name-only " + p.Start + " " + p.Head)); strings.Join(got, " ") != want {
		w.t.Fatalf("the head has changed %s, want %s", got, want)
	}
}

func (w *world) counts() planstore.CheckCounts {
	return must(w.parts.Store.CheckCounts(w.t.Context(), planID))
}
