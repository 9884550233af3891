package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"

	"dshmcp/actors/plans"
	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/dev/lab"
)

// withHub is withPlanRig with a repository of some files, and a supervisor that listens for machines.
func (b *bench) withHub(ctx context.Context, settings string, files map[string]string, use func(*planRig) error) error {
	address, err := lab.FreeAddress()
	if err != nil {
		return err
	}
	configure := func(dsh *lab.DSH) error {
		text := fmt.Sprintf("%s\npool.listen = %q\n", settings, address)
		return atomicfile.Write(filepath.Join(dsh.Home, "dshmcp", "config.toml"), []byte(text), 0o600)
	}
	return b.withPlanRig(ctx, configure, func(r *planRig) error {
		defer r.killSupervisor()
		if err := r.WriteFiles(files); err != nil {
			return err
		}
		_, err := r.Run(ctx, "sh", "-ec", "git init -q; git add .; git -c user.name=Test -c user.email=test@example.invalid commit -qm Start")
		if err != nil {
			return err
		}
		return use(r)
	})
}

func (r *planRig) killSupervisor() {
	if process, err := os.FindProcess(plans.PID(r.stateDir())); err == nil && plans.Running(r.stateDir()) {
		_ = process.Kill() // It may have just left.
	}
}

// occupy takes the hub's one slot, so that every task goes to another machine.
func (r *planRig) occupy(ctx context.Context) error {
	_, err := r.server.Ask(ctx, "dsh_delegate", args{"instruction": lab.Script("occupant", lab.Say(answer).Held("occupant"))})
	return errors.Join(err, r.Model.Reached(ctx, "occupant"))
}

// completeOne is complete for a caller that has other tasks open.
func (r *planRig) completeOne(ctx context.Context, plan args) error {
	reply, err := r.server.Ask(ctx, "dsh_plan", plan)
	for planID := reply.Get("planId").Str; err == nil && !reply.Get("usage").Exists(); {
		reply, err = r.server.Ask(ctx, "dsh_poll", args{"sessionId": planID})
	}
	if err == nil && reply.Get("status").Str != "completed" {
		err = fmt.Errorf("the plan did not complete: %s", reply.Text)
	}
	return err
}

// poolReal has the hub and one more machine on a core each, against the hub alone on one.
func (b *bench) poolReal(ctx context.Context) error {
	if runtime.NumCPU() < 2 {
		return errors.New("it needs two cores")
	}
	const settings = "max_running = 2\nmax_checks = 1"
	tasks := max(b.sized(24), 2)
	compute := fmt.Sprintf("awk 'BEGIN { for (i = 0; i < %d; i++) sum += i * i }'", b.sized(100_000_000))
	return b.withHub(ctx, settings, map[string]string{"a.txt": "a\n"}, func(r *planRig) error {
		m, err := r.AddMachine(ctx, b.binary, "second", settings)
		if err != nil {
			return err
		}
		defer m.Close()
		err = errors.Join(pin(ctx, 0, r.PID(), plans.PID(r.stateDir())), pin(ctx, 1, m.PID(), m.JoinProcess().Pid))
		if err != nil {
			return err
		}
		task := args{"instruction": lab.ItemScript("real-{item}", lab.Bash("touch {item}.txt")), "items": items(tasks), "check": compute}
		var one, two timings
		for range min(b.rounds, planRounds) {
			err := errors.Join(
				one.time(func() error { return r.completeOne(ctx, args{"tasks": []args{task}, "local": true}) }),
				two.time(func() error { return r.completeOne(ctx, args{"tasks": []args{task}}) }))
			if err != nil {
				return err
			}
		}
		report(fmt.Sprintf("%d tasks that compute, on one machine of one core", tasks), "%v", one)
		report("the same on two such machines", "%v, %.2fx as fast", two, one.over(two))
		return nil
	})
}

// pin holds some processes to a core, with all that they start from now on.
func pin(ctx context.Context, core int, pids ...int) error {
	for _, pid := range pids {
		taskset := exec.CommandContext(ctx, "taskset", "--all-tasks", "--cpu-list", "--pid", strconv.Itoa(core), strconv.Itoa(pid))
		if output, err := taskset.CombinedOutput(); err != nil {
			return fmt.Errorf("taskset: %w: %s", err, output)
		}
	}
	return nil
}

// poolBytes counts all that crosses a machine's cable: code, errands, logs, beats and TLS.
func (b *bench) poolBytes(ctx context.Context) error {
	const fileBytes, filesInFolder = 50_000, 40
	files := map[string]string{}
	for i := range b.sized(100_000_000) / fileBytes {
		var text strings.Builder
		for text.Len() < fileBytes {
			text.WriteString(rand.Text() + rand.Text() + "\n")
		}
		files[fmt.Sprintf("part%d/file%d.txt", i/filesInFolder, i%filesInFolder)] = text.String()
	}
	return b.withHub(ctx, "max_running = 1", files, func(r *planRig) error {
		m, err := r.AddMachine(ctx, b.binary, "far", "")
		if err != nil {
			return err
		}
		defer m.Close()
		if err := r.occupy(ctx); err != nil {
			return err
		}
		change := lab.ItemScript("line-{item}", lab.Bash("echo one more line >> part0/file{item}.txt"))
		bytesEach := func(tasks int) (int64, error) {
			before := m.Cable.Carried()
			err := r.completeOne(ctx, args{"tasks": []args{{"instruction": change, "items": items(tasks)}}, "maxParallel": 1})
			return (m.Cable.Carried() - before) / int64(tasks), err
		}
		first, err := bytesEach(1)
		if err != nil {
			return err
		}
		report(fmt.Sprintf("the first task on a repository of %d MB", len(files)*fileBytes/1e6), "%.1f MB", float64(first)/1e6)
		later, err := bytesEach(b.sized(10))
		report("each later change of one line", "%.0f KB (target 100)", float64(later)/1e3)
		return err
	})
}
