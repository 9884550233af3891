// Command chaos runs many tasks through several servers while it kills servers
// and DSH, cuts links and drops replies. It then sets what the client was told
// beside every log that the agents wrote, and the scripted model's count of calls.
package main

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"time"

	"golang.org/x/sync/errgroup"

	"dshmcp/internal/dev/lab"
)

// plan sizes a run. The seed fixes the scripts and the order of faults; their timing is the machine's.
type plan struct {
	seed                   uint64
	tasks, servers, atOnce int
	// faultEvery is how many requests settle, on average, between two faults.
	faultEvery int
	race       bool
	// inPlans hands the tasks over as plans, and kills their supervisor too.
	inPlans bool
	// machines join a pool for those plans, and meet faults of their own.
	machines int
	isShort  bool
}

func main() {
	p := plan{atOnce: 16, faultEvery: 3}
	flag.Uint64Var(&p.seed, "seed", 1, "seed of the scripts and the faults")
	flag.IntVar(&p.tasks, "tasks", 200, "number of tasks")
	flag.IntVar(&p.servers, "servers", 4, "number of dshmcp servers")
	flag.BoolVar(&p.inPlans, "plans", false, "run the tasks in plans, and kill the supervisor too")
	flag.IntVar(&p.machines, "machines", 0, "run the plans on a pool with this many machines (at least 2) besides the hub")
	flag.Parse()
	if p.inPlans = p.inPlans || p.machines > 0; p.inPlans {
		p.faultEvery = 8
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	ctx, cancel := context.WithTimeout(ctx, 30*time.Minute+time.Duration(p.tasks)*10*time.Second)
	result, err := run(ctx, p)
	cancel()
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "chaos:", err)
		os.Exit(1)
	}
	fmt.Print(result)
	if len(result.violations) > 0 {
		os.Exit(1)
	}
}

func run(ctx context.Context, p plan) (result *verdict, err error) {
	rig, err := lab.NewRigOutsideTemp(ctx, p.race, lab.NestedSubagents(2))
	if err != nil {
		return nil, err
	}
	defer rig.Close()
	pool, err := startPool(ctx, rig, p.machines)
	defer pool.close(rig)
	defer func() {
		if ctx.Err() == nil && (err != nil || len(result.violations) > 0) {
			fmt.Fprintln(os.Stderr, "chaos: the run's files are kept in", rig.Keep())
			for _, m := range pool.all() {
				fmt.Fprintf(os.Stderr, "chaos: those of %s in %s. It said:\n%s", m.Name, m.Keep(), m.Said())
			}
		}
	}()
	if err != nil {
		return nil, err
	}
	fleet, err := newFleet(ctx, rig, p, pool)
	if err != nil {
		return nil, err
	}
	defer fleet.close()

	random := rand.New(rand.NewPCG(p.seed, 0))
	if p.inPlans {
		return runPlans(ctx, fleet, random)
	}
	tasks := make([]*task, p.tasks)
	for i := range tasks {
		tasks[i] = &task{requests: newRequests(random, i)}
	}
	all, running := errgroup.WithContext(ctx)
	progress := make(chan struct{}, 2*p.tasks)
	all.Go(func() error { return fleet.torment(running, progress) })
	all.Go(func() error {
		defer close(progress)
		var workers errgroup.Group
		workers.SetLimit(p.atOnce)
		for _, task := range tasks {
			workers.Go(func() error { return task.drive(running, fleet, progress) })
		}
		return workers.Wait()
	})
	if err := all.Wait(); err != nil {
		return nil, err
	}
	if err := awaitRest(ctx, rig); err != nil {
		return nil, err
	}
	for _, task := range tasks {
		if err := task.lookAgain(ctx, fleet); err != nil {
			return nil, err
		}
	}
	return judge(rig, tasks, fleet.faults())
}

// awaitRest waits until no log has grown for longer than a job and the turn that it wakes can be silent.
func awaitRest(ctx context.Context, rig *lab.Rig) error {
	const silence = 5 * time.Second
	for before := int64(-1); ; {
		logs, _ := filepath.Glob(filepath.Join(rig.Home, "sessions", "*", "*", "*"))
		var size int64
		for _, log := range logs {
			if info, err := os.Stat(log); err == nil {
				size += info.Size()
			}
		}
		if size == before {
			return nil
		}
		before = size
		select {
		case <-time.After(silence):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
