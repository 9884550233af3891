//go:build unix

package hub_test

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/actors/command"
	"dshmcp/actors/plans"
	"dshmcp/actors/plans/agent"
	"dshmcp/actors/plans/hub"
	"dshmcp/actors/plans/machine"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// These tests run the real supervisor, engine, machines, workers and Git. An agent is a shell script.

const (
	version = "1.0"
	tick    = 100 * time.Millisecond
	planID  = "plan-0123"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func bash(ctx context.Context, dir, script string) (output string, code int) {
	cmd := exec.CommandContext(ctx, "bash", "-c", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=t", "GIT_AUTHOR_EMAIL=t@localhost", "GIT_COMMITTER_NAME=t", "GIT_COMMITTER_EMAIL=t@localhost")
	out, _ := cmd.CombinedOutput()
	return string(out), cmd.ProcessState.ExitCode()
}

// computer is a home, and its DSH.
type computer struct {
	name  string
	state string
	store *persistence.Store
	git   *checkout.Manager

	mu sync.Mutex
	// commands are those that have run in its sandbox.
	commands []string
}

func (p *pool) newComputer(name string) *computer {
	home := filepath.Join(p.top, name)
	c := &computer{name: name, state: filepath.Join(home, "dshmcp")}
	c.store, c.git = persistence.New(c.state), checkout.New(home, c.state)
	p.t.Cleanup(func() { _ = c.store.Close() })
	return c
}

func (c *computer) parts() worker.Parts {
	return worker.Parts{Agents: c, Shell: c, Git: c.git, Store: c.store.Plans(), MaxChecks: 1}
}

// Run plays the instruction in every round.
func (c *computer) Run(ctx context.Context, a plans.Assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	session := planstore.Session{ID: cmp.Or(a.Task.SessionID, rand.Text()), Position: a.Position, Losses: len(a.Task.Losses)}
	task, err := c.store.Plans().Submitted(ctx, a.PlanID, a.Task.Group)
	if err := errors.Join(err, c.store.Plans().NoteSession(ctx, a.PlanID, session)); err != nil {
		return nil, err
	}
	progress(schedule.Progressed{SessionID: session.ID})
	bash(ctx, must(checkout.DecodeWorktree(a.Task.Worktree)).Dir, task.InstructionFor(a.Task.Item))
	return schedule.Quiet{}, nil
}

func (c *computer) RunCheck(ctx context.Context, call bridge.CheckCall) (bridge.CheckEnding, error) {
	c.mu.Lock()
	c.commands = append(c.commands, call.Command)
	c.mu.Unlock()
	output, code := bash(ctx, call.Dir, call.Script)
	return bridge.CheckEnding{ExitCode: &code, Output: output}, nil
}

func (c *computer) countCommands() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.commands)
}

func (*computer) Review(context.Context, plans.Assignment, string, func(schedule.Progressed)) (schedule.Event, error) {
	return schedule.Reviewed{}, nil
}

func (*computer) JudgeResult(context.Context, plans.Assignment, plan.Task) (*schedule.Fault, error) {
	return nil, nil
}

func (*computer) PutAway(context.Context, plans.Assignment, func(schedule.Progressed)) (agent.Parting, error) {
	return agent.Idle, nil
}

func (*computer) Snapshot(_ context.Context, sessionID string) (*actors.Snapshot, error) {
	return &actors.Snapshot{Task: persistence.Task{SessionID: sessionID}}, nil
}

func (*computer) Cancel(context.Context, command.Cancel) (command.Cancelled, error) {
	return command.Cancelled{}, nil
}

func (*computer) Diff(context.Context, persistence.Task, actors.Request) (string, error) {
	return "", nil
}
func (*computer) NeedDSH(context.Context) error                { return nil }
func (*computer) Probe(context.Context) error                  { return nil }
func (*computer) CountDelegated(context.Context) (int, error)  { return 0, nil }
func (*computer) EndChecks(context.Context, string) error      { return nil }
func (*computer) Call(context.Context, string, any, any) error { return nil }
func (c *computer) Plugin() bridge.Plugin                      { return bridge.Plugin{Carrier: c} }

// pool is a hub with a checkout.
type pool struct {
	*computer
	t         *testing.T
	ctx       context.Context
	top, root string
	door      link.Door
	// slots are the hub's own.
	slots   atomic.Int64
	running sync.WaitGroup
}

func newPool(t *testing.T, files string) *pool {
	t.Parallel()
	p := &pool{t: t, top: must(filepath.EvalSymlinks(t.TempDir()))}
	var stop func()
	p.ctx, stop = context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(stop)
	p.computer, p.root, p.door.Address = p.newComputer("hub"), filepath.Join(p.top, "shop"), must(lab.FreeAddress())
	must(0, os.Mkdir(p.root, 0o700))
	p.user("git init -qb main --template=; " + files + "\ngit add -A; git commit -qm start --allow-empty")

	home := link.HomeIn(p.state)
	h := hub.New(hub.Parts{
		Worker: p.parts(), Tasks: p.computer, Store: p.store, Home: home, Version: version, Tick: tick, Log: zap.NewNop(),
		Settings: func() hub.Settings { return hub.Settings{Listen: p.door.Address, Patience: time.Minute} },
	})
	root := actors.Start(actors.Options{Hosts: bridge.NewHosts(p.state, nil), Log: zap.NewNop()})
	p.start(func() {
		defer root.Close()
		_ = plans.Run(p.ctx, plans.Options{
			StateDir: p.state, Root: root, Store: p.store.Plans(), Worker: h, Pool: h, Log: zap.NewNop(), Stay: true,
			MaxRunning: func() int { return int(p.slots.Load()) }, MaxChecks: 1,
		})
	})
	p.until("the hub listens", func() bool {
		p.door.Pin = must(home.Listening()).Pin
		return p.door.Pin != ""
	})
	return p
}

// start runs something that ends with the test, before any store is closed.
func (p *pool) start(run func()) {
	p.running.Go(run)
	p.t.Cleanup(p.running.Wait)
}

func (p *pool) until(what string, condition func() bool) {
	p.t.Helper()
	if err := lab.Until(p.ctx, condition); err != nil {
		p.t.Fatalf("waiting until %s: %v", what, err)
	}
}

func (p *pool) user(script string) string {
	p.t.Helper()
	output, code := bash(p.ctx, p.root, "set -e; "+script)
	if code != 0 {
		p.t.Fatalf("%s: %s", script, output)
	}
	return strings.TrimSpace(output)
}

func (p *pool) invite(life time.Duration) link.Token {
	token := link.NewToken(p.door)
	must(0, p.store.AddInvitation(p.ctx, link.Hash(token.Secret), time.Now().Add(life).UnixMilli()))
	return token
}

func (p *pool) enrol(c *computer) machine.Membership {
	return must(machine.Enrol(p.ctx, link.HomeIn(c.state), p.invite(time.Hour), c.name, version))
}

func (p *pool) machineOn(c *computer, membership machine.Membership, work plans.Worker) *machine.Machine {
	return machine.New(machine.Parts{
		Membership: membership, Version: version, Folder: filepath.Join(p.top, c.name+"-pool"), Worker: work,
		Plans: c.store.Plans(), Tasks: c, Store: c.store, Git: c.git, MaxChecks: 1, Tick: tick, Log: zap.NewNop(),
		Slots: func(context.Context) (int, error) { return 4, nil }, Say: func(string, ...any) {},
	})
}

// lie changes what a machine's worker is given, or what it answers.
type lie func(a plans.Assignment, do func(plans.Assignment) (schedule.Event, error), progress func(schedule.Progressed)) (schedule.Event, error)

type liar struct {
	*worker.Worker
	lie lie
}

func (l liar) Do(ctx context.Context, a plans.Assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	do := func(a plans.Assignment) (schedule.Event, error) { return l.Worker.Do(ctx, a, progress) }
	if l.lie == nil {
		return do(a)
	}
	return l.lie(a, do, progress)
}

func (p *pool) join(name string, lie lie) *computer {
	c := p.newComputer(name)
	m := p.machineOn(c, p.enrol(c), liar{worker.New(c.parts()), lie})
	p.start(func() { _ = m.Run(p.ctx) })
	p.untilMachine(name, persistence.Ready, "")
	return c
}

func (p *pool) untilMachine(name string, state persistence.MachineState, reason string) {
	p.t.Helper()
	p.until(name+" is "+string(state)+" "+reason, func() bool {
		return slices.ContainsFunc(must(p.store.Machines(p.ctx)), func(m persistence.Machine) bool {
			return m.Name == name && m.State == state && strings.Contains(m.Reason, reason)
		})
	})
}

func (p *pool) submit(rules plan.Rules, tasks ...plan.Task) {
	rules.Workspace = cmp.Or(rules.Workspace, p.root)
	start := p.user("git rev-parse HEAD")
	must(p.store.Plans().Submit(p.ctx, planstore.Submission{
		Spec: plan.Spec{Rules: rules, Tasks: tasks},
		New:  &planstore.Record{ID: planID, Header: schedule.Header{Start: start, Head: start}, Terms: planstore.Terms{Rules: rules}},
	}))
}

// ended waits for the plan, and gives how its tasks stand in words such as "a=completed@box".
func (p *pool) ended() (words string, tasks []schedule.Task) {
	p.t.Helper()
	p.until("the plan has ended", func() bool { return !must(p.store.Plans().Resolve(p.ctx, planID)).Busy })
	tasks = must(p.store.Plans().Tasks(p.ctx, planID))
	for _, task := range tasks {
		words += " " + task.Name + "=" + string(task.Status) + "@" + task.Machine
	}
	return strings.TrimSpace(words), tasks
}

func (p *pool) expect(want string) []schedule.Task {
	p.t.Helper()
	got, tasks := p.ended()
	if got != want {
		p.t.Fatalf("got %s, want %s\n%+v", got, want, tasks)
	}
	return tasks
}

func (p *pool) expectMerged(want string) {
	p.t.Helper()
	if got := strings.Fields(p.user("git diff --name-only HEAD " + checkout.PlanRef(planID))); strings.Join(got, " ") != want {
		p.t.Fatalf("the head has changed %s, want %s", got, want)
	}
}

// freeHub gives it a slot, once a machine has shown what is wrong with it.
func (p *pool) freeHub() {
	p.slots.Store(1)
	p.store.Plans().Orders.Ring()
}

func task(name, script string) plan.Task { return plan.Task{Name: name, Instruction: script} }
