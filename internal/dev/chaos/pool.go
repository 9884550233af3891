package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dshmcp/actors/plans"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/dev/lab"
)

const (
	// patience is the pool's, cut so that a run sees machines given up.
	patience        = 40 * time.Second
	machineSettings = "max_running = 4\nmax_checks = 1\n"
	// linkCommand installs what npm would, at a hundredth of the cost.
	linkCommand = `mkdir -p node_modules && ln -sf $(printf '../%s ' packages/*) node_modules`
)

// pool is the machines that work for the rig's hub.
type pool struct {
	// machines are those at work. The first meets only the faults that must cost no token.
	machines []*lab.Machine
	// gone have been lost for good. Their homes are kept for the verdict.
	gone []*lab.Machine
}

func (p *pool) all() []*lab.Machine { return slices.Concat(p.gone, p.machines) }

func startPool(ctx context.Context, rig *lab.Rig, count int) (p *pool, err error) {
	p = new(pool)
	if count == 0 {
		return p, nil
	}
	address, err := lab.FreeAddress()
	if err == nil {
		settings := fmt.Sprintf("%spool.listen = %q\npool.patience_ms = %d\n", machineSettings, address, patience.Milliseconds())
		err = os.WriteFile(filepath.Join(rig.Home, "dshmcp", "config.toml"), []byte(settings), 0o600)
	}
	for len(p.machines) < count && err == nil {
		err = p.add(ctx, rig)
	}
	return p, err
}

func (p *pool) add(ctx context.Context, rig *lab.Rig) error {
	m, err := rig.AddMachine(ctx, rig.Binary, fmt.Sprint("m", len(p.all())), machineSettings)
	if err == nil {
		p.machines = append(p.machines, m)
	}
	return err
}

// close also ends the supervisor, which stays for as long as there is a pool.
func (p *pool) close(rig *lab.Rig) {
	for _, m := range p.all() {
		m.Close()
	}
	killSupervisorOf(rig)
}

type fault func(context.Context, *rand.Rand) error

// poolFaults leaves the slow ones out of a short run.
func (f *fleet) poolFaults() []fault {
	quick := []fault{f.restartWorker, f.restartWorker, f.cutCable, f.cutCable, f.killMachinesDSH, f.refuseKey, f.fillDisk}
	if f.plan.isShort {
		return quick
	}
	return append(quick, f.sleepHub, f.giveUpMachine, f.loseMachine)
}

func (f *fleet) anyMachine(random *rand.Rand) *lab.Machine { return draw(random, f.pool.machines) }

func (f *fleet) unluckyMachine(random *rand.Rand) *lab.Machine {
	return draw(random, f.pool.machines[1:])
}

// during keeps a fault up for a time.
func during(ctx context.Context, period time.Duration, set func(isOn bool) error) error {
	if err := set(true); err != nil {
		return err
	}
	pause.For(ctx, period)
	return set(false)
}

func aFewSeconds(random *rand.Rand) time.Duration {
	return time.Duration(1000+random.IntN(4000)) * time.Millisecond
}

func (f *fleet) restartWorker(ctx context.Context, random *rand.Rand) error {
	f.count("workers restarted")
	m := f.anyMachine(random)
	m.KillJoin()
	return m.StartJoin(ctx)
}

func cutFor(ctx context.Context, m *lab.Machine, period time.Duration) error {
	return during(ctx, period, func(isCut bool) error {
		m.Cable.SetCut(isCut)
		return nil
	})
}

func (f *fleet) cutCable(ctx context.Context, random *rand.Rand) error {
	f.count("cables cut for a while")
	return cutFor(ctx, f.anyMachine(random), aFewSeconds(random))
}

func (f *fleet) giveUpMachine(ctx context.Context, random *rand.Rand) error {
	f.count("machines given up that returned")
	return cutFor(ctx, f.unluckyMachine(random), patience*5/4)
}

func (f *fleet) sleepHub(ctx context.Context, _ *rand.Rand) error {
	state := filepath.Join(f.rig.Home, "dshmcp")
	if !plans.Running(state) {
		return nil
	}
	f.count("sleeps of the hub past its patience")
	pid := plans.PID(state)
	return during(ctx, patience*5/4, func(isAsleep bool) error { return lab.Freeze(pid, isAsleep) })
}

func (f *fleet) loseMachine(ctx context.Context, random *rand.Rand) error {
	f.count("machines lost for good")
	m := f.unluckyMachine(random)
	m.KillJoin()
	m.Kill()
	f.pool.machines = slices.DeleteFunc(f.pool.machines, func(other *lab.Machine) bool { return other == m })
	f.pool.gone = append(f.pool.gone, m)
	return f.pool.add(ctx, f.rig)
}

func (f *fleet) killMachinesDSH(ctx context.Context, random *rand.Rand) error {
	f.count("machines' DSH killed")
	m := f.unluckyMachine(random)
	m.Kill()
	pause.For(ctx, aFewSeconds(random))
	return errors.Join(m.Start(ctx), m.AwaitPlugin(ctx))
}

func (f *fleet) refuseKey(ctx context.Context, random *rand.Rand) error {
	f.count("keys refused for a while")
	m := f.unluckyMachine(random)
	return during(ctx, aFewSeconds(random), func(isRefused bool) error {
		m.RefuseKey(isRefused)
		return nil
	})
}

func (f *fleet) fillDisk(ctx context.Context, random *rand.Rand) error {
	f.count("disks filled for a while")
	return during(ctx, aFewSeconds(random), f.unluckyMachine(random).FillDisk)
}
