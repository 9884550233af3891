package main

import (
	"context"
	"maps"
	"math/rand/v2"
	"sync"
	"time"

	"dshmcp/internal/dev/lab"
)

// lossRate is the share of bridge calls that lose their request, and again their reply.
const lossRate = 0.04

// fleet is the servers, and the faults done to them and to DSH.
type fleet struct {
	rig  *lab.Rig
	plan plan
	tap  *lab.Tap
	pool *pool

	mu      sync.Mutex
	servers []*lab.MCP
	turn    int
	done    map[string]int
	losses  *rand.Rand
}

func newFleet(ctx context.Context, rig *lab.Rig, p plan, pool *pool) (f *fleet, err error) {
	f = &fleet{rig: rig, plan: p, pool: pool, servers: make([]*lab.MCP, p.servers), done: map[string]int{}, losses: rand.New(rand.NewPCG(p.seed, 1))}
	err = f.tapBridge()
	for i := 0; i < p.servers && err == nil; i++ {
		f.servers[i], err = rig.Serve(ctx)
	}
	if err != nil {
		f.close()
	}
	return f, err
}

func (f *fleet) close() {
	for _, server := range f.servers {
		if server != nil {
			server.Close()
		}
	}
	if f.tap != nil {
		f.tap.Close()
	}
}

// call uses the servers in turn, so that every task passes through several.
func (f *fleet) call(ctx context.Context, tool string, arguments map[string]any) (lab.ToolResult, error) {
	f.mu.Lock()
	f.turn++
	server := f.servers[f.turn%len(f.servers)]
	f.mu.Unlock()
	return server.Ask(ctx, tool, arguments)
}

func (f *fleet) count(fault string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.done[fault]++
}

func (f *fleet) faults() map[string]int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.done)
}

func (f *fleet) tapBridge() (err error) {
	if f.tap, err = f.rig.TapBridge(); err != nil {
		return err
	}
	f.tap.Decide(func(string) lab.Fault {
		switch chance := f.losses.Float64(); {
		case chance < lossRate:
			f.count("requests dropped")
			return lab.DropRequest
		case chance < 2*lossRate:
			f.count("replies dropped")
			return lab.DropReply
		}
		return lab.Pass
	})
	return nil
}

// torment does faults as work gets done, so that a slow machine sees as many as a fast one.
func (f *fleet) torment(ctx context.Context, progress <-chan struct{}) error {
	random := rand.New(rand.NewPCG(f.plan.seed, 2))
	var deck []fault
	for range progress {
		if random.IntN(f.plan.faultEvery) > 0 || len(progress) > f.plan.faultEvery {
			continue
		}
		if len(deck) == 0 {
			deck = append(deck, f.killDSH, f.killServer, f.killServer, f.killServer, f.cutLinks, f.cutLinks)
			if f.plan.inPlans {
				deck = append(deck, f.killSupervisor, f.killSupervisor, f.killSupervisor)
			}
			if f.plan.machines > 0 {
				deck = append(f.poolFaults(), f.killDSH, f.killServer, f.killSupervisor, f.killSupervisor)
			}
			random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		// The pause moves the fault off the moment at which a request settled.
		time.Sleep(time.Duration(random.IntN(100)) * time.Millisecond)
		if err := deck[0](ctx, random); err != nil {
			return err
		}
		deck = deck[1:]
	}
	return nil
}

func (f *fleet) cutLinks(context.Context, *rand.Rand) error {
	f.count("links cut")
	f.tap.Cut()
	return nil
}

func (f *fleet) killServer(ctx context.Context, random *rand.Rand) error {
	f.count("servers killed")
	i := random.IntN(len(f.servers))
	f.servers[i].Close()
	server, err := f.rig.Serve(ctx)
	if err == nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.servers[i] = server
	}
	return err
}

func (f *fleet) killDSH(ctx context.Context, _ *rand.Rand) error {
	f.count("DSH killed")
	// A DSH that never comes back would otherwise pass for a plan that never ends.
	ctx, cancel := context.WithTimeout(ctx, standstill/2)
	defer cancel()
	f.rig.Kill()
	f.tap.Close()
	if err := f.rig.Start(ctx); err != nil {
		return err
	}
	if err := f.rig.AwaitPlugin(ctx); err != nil {
		return err
	}
	return f.tapBridge()
}
