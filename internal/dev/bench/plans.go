package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
)

const (
	planSlots = 8
	// planRounds is low because each round takes a quarter of a minute at the least.
	planRounds = 3
)

// planRig is a real DSH with a server.
type planRig struct {
	*lab.Rig
	server *lab.MCP
	// calls and replyBytes are the coordinator's cost for the last plan.
	calls, replyBytes int
}

// withPlanRig may change the DSH before it starts.
func (b *bench) withPlanRig(ctx context.Context, prepare func(*lab.DSH) error, use func(*planRig) error) error {
	dsh, err := lab.NewDSHOutsideTemp(ctx)
	if err != nil {
		return err
	}
	defer dsh.Close()
	r := &planRig{Rig: &lab.Rig{DSH: dsh, Binary: b.binary}}
	if r.Dir, err = dsh.Workspace(); err == nil && prepare != nil {
		err = prepare(dsh)
	}
	if err == nil {
		err = dsh.StartWithPlugin(ctx, b.binary)
	}
	if err == nil {
		r.server, err = r.Serve(ctx)
	}
	if err != nil {
		return err
	}
	defer r.server.Close()
	return use(r)
}

func (r *planRig) stateDir() string { return filepath.Join(r.Home, "dshmcp") }

func items(count int) (all []string) {
	for i := range count {
		all = append(all, strconv.Itoa(i))
	}
	return all
}

// complete runs a plan as a coordinator would, and returns its end.
func (r *planRig) complete(ctx context.Context, plan args) (lab.ToolResult, error) {
	reply, err := r.server.Ask(ctx, "dsh_plan", plan)
	r.calls, r.replyBytes = 1, len(reply.Text)
	for remaining := int64(1); err == nil && remaining > 0; remaining = reply.Get("remaining").Int() {
		reply, err = r.server.Ask(ctx, "dsh_wait", nil)
		r.calls++
		r.replyBytes += len(reply.Text)
	}
	if err == nil && reply.Get("plans.0.status").Str != "completed" {
		err = fmt.Errorf("the plan did not complete: %s", reply.Text)
	}
	return reply, err
}

// awaitSupervisor waits until the last plan's tasks have been put away.
func (r *planRig) awaitSupervisor(ctx context.Context) error {
	return lab.Until(ctx, func() bool { return !plans.Running(r.stateDir()) })
}

// bareLoop does on DSH's own API what a plan's task needs, so many at a time.
func (r *planRig) bareLoop(ctx context.Context, tasks int) error {
	gui, err := r.OpenGUI(ctx)
	if err != nil {
		return err
	}
	defer gui.Close()
	var loop errgroup.Group
	loop.SetLimit(planSlots)
	for range tasks {
		loop.Go(func() error {
			var session struct{ SessionID string }
			if err := r.Call(ctx, "session.create", args{"cwd": r.Dir}, &session); err != nil {
				return err
			}
			return answerIn(ctx, r.DSH, gui, session.SessionID)
		})
	}
	return loop.Wait()
}

func (b *bench) planPace(ctx context.Context) error {
	tasks := b.sized(100)
	var floor, ours timings
	plan := args{"tasks": []args{{"instruction": oneSecond(), "items": items(tasks)}}}
	for range min(b.rounds, planRounds) {
		// Each gets a DSH of its own, since the bare loop leaves its sessions loaded.
		for took, run := range map[*timings]func(*planRig) error{
			&floor: func(r *planRig) error { return r.bareLoop(ctx, tasks) },
			&ours: func(r *planRig) error {
				_, err := r.complete(ctx, plan)
				return err
			},
		} {
			err := b.withPlanRig(ctx, nil, func(r *planRig) error {
				if err := r.bareLoop(ctx, 1); err != nil { // the first session loads DSH's preset
					return err
				}
				return took.time(func() error { return run(r) })
			})
			if err != nil {
				return err
			}
		}
	}
	report(fmt.Sprintf("%d tasks of 1 s, %d at a time: a bare loop", tasks, planSlots), "%s", floor)
	report("the same as a plan", "%s, %.2fx (target 1.15x)", ours, ours.over(floor))
	return nil
}

func (b *bench) planMerges(ctx context.Context) error {
	return b.withPlanRig(ctx, nil, func(r *planRig) error {
		if _, err := r.Run(ctx, "sh", "-c", emptyRepository); err != nil {
			return err
		}
		writers := func(label string, count int, last lab.Step) args {
			script := lab.ItemScript(label, lab.Bash("echo {item} > file-{item}.txt"), last)
			return args{"check": "true", "tasks": []args{{"instruction": script, "items": items(count)}}}
		}
		tasks, began := b.sized(100), time.Now()
		if _, err := r.complete(ctx, writers("cost", tasks, lab.Say(answer))); err != nil {
			return err
		}
		report(fmt.Sprintf("%d tasks in worktrees: the coordinator's cost", tasks),
			"%d calls, %d bytes of replies (floor 2 calls; target 2 and 2,000), in %.0f s",
			r.calls, r.replyBytes, time.Since(began).Seconds())

		together := b.sized(40)
		settings := fmt.Appendf(nil, "max_running = %d\n", together)
		if err := os.WriteFile(filepath.Join(r.stateDir(), "config.toml"), settings, 0o600); err != nil {
			return err
		}
		go func() {
			_ = lab.Until(ctx, func() bool { return r.Model.Count("together", 1) == together })
			r.Model.Open("together")
		}()
		ended, err := r.complete(ctx, writers("together", together, lab.Say(answer).Held("together")))
		report(fmt.Sprintf("%d tasks that end together: runs of the plan's check", together),
			"%d (floor 2, with the one on the start; target 8)", ended.Get("plans.0.check.runs").Int())
		return err
	})
}

// heapProbe answers each file named ask with one named heap, after a full collection.
const heapProbe = `
import { existsSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
export function apply() {
  setFlagsFromString('--expose-gc')
  const collect = runInNewContext('gc')
  const path = (name) => process.env.DSH_HOME + '/' + name
  setInterval(() => {
    if (!existsSync(path('ask'))) return
    rmSync(path('ask'))
    collect()
    writeFileSync(path('draft'), String(process.memoryUsage().heapUsed))
    renameSync(path('draft'), path('heap'))
  }, 200).unref()
}`

func (r *planRig) heapAndFiles(ctx context.Context) (megabytes float64, files int, err error) {
	answered := filepath.Join(r.Home, "heap")
	_ = os.Remove(answered)
	if err := os.WriteFile(filepath.Join(r.Home, "ask"), nil, 0o600); err != nil {
		return 0, 0, err
	}
	var text []byte
	err = lab.Until(ctx, func() bool {
		text, _ = os.ReadFile(answered)
		return len(text) > 0
	})
	bytes, _ := strconv.ParseFloat(string(text), 64)
	open, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", r.PID()))
	return bytes / 1e6, len(open), err
}

func (b *bench) planHeap(ctx context.Context) error {
	probe := func(dsh *lab.DSH) error { return dsh.AddPlugin(heapProbe) }
	return b.withPlanRig(ctx, probe, func(r *planRig) error {
		script := lab.Script("heap", lab.Step{Text: "A line of a long answer.\n", Repeat: 400})
		var done, firstFiles int
		var firstHeap float64
		for _, total := range []int{b.sized(100), b.sized(1000)} {
			plan := args{"tasks": []args{{"instruction": script, "items": items(total - done)}}}
			if _, err := r.complete(ctx, plan); err != nil {
				return err
			}
			if err := r.awaitSupervisor(ctx); err != nil {
				return err
			}
			// A timer of DSH's own holds each session for 30 s after its turn began, unloaded or not.
			time.Sleep(b.shortened(35 * time.Second))
			heap, files, err := r.heapAndFiles(ctx)
			if err != nil {
				return err
			}
			if done == 0 {
				firstHeap, firstFiles = heap, files
			}
			done = total
			report(fmt.Sprintf("DSH after %d tasks with 10 KB answers", total),
				"heap %.0f MB (%.2fx), %d open files (%.2fx) (target 1.2x)",
				heap, heap/firstHeap, files, float64(files)/float64(firstFiles))
		}
		return nil
	})
}
