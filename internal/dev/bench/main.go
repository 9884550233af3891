// Command bench measures dshmcp against its targets: on the real DSH beside
// DSH's own API and optionally a peer, and at scale against a synthetic host.
// It reads memory and CPU from /proc, so it needs Linux.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"time"

	"dshmcp/internal/dev/lab"
)

type args = map[string]any

// bench is one run's settings.
type bench struct {
	binary string
	// scale multiplies the number of tasks and waits, and the size of the log.
	scale  float64
	rounds int
	// peer is the command of a server with dsh-Agentlink's tools, or nil.
	peer []string
}

func (b *bench) sized(size int) int { return max(1, int(float64(size)*b.scale)) }

// shortened cuts a period of watching in a trial, and never lengthens it.
func (b *bench) shortened(period time.Duration) time.Duration {
	return time.Duration(float64(period) * min(b.scale, 1))
}

func main() {
	var b bench
	flag.Float64Var(&b.scale, "scale", 1, "multiply each size by this; below 1 it is a trial, not a measurement")
	flag.IntVar(&b.rounds, "rounds", 15, "rounds of each comparison; the median is shown")
	peer := flag.String("peer", "", "command that starts dsh-Agentlink, to measure it in the same run")
	only := flag.String("only", "", "regular expression for the groups to run: "+
		"real, servers, waits, stored, fold, git, plan-pace, plan-merges, plan-size, plan-heap, plan-queue, "+
		"plan-job, plan-culprits, pool-simulated, pool-real, pool-bytes, "+
		"worktree-go, worktree-modules")
	flag.Parse()
	b.peer = strings.Fields(*peer)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := b.run(ctx, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func (b *bench) run(ctx context.Context, only string) error {
	wanted, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if b.binary, err = lab.Build(ctx, false); err != nil {
		return err
	}
	for _, group := range []struct {
		name string
		run  func(context.Context) error
	}{
		{"real", b.realDSH}, {"servers", b.manyServers}, {"waits", b.openWaits}, {"stored", b.storedTasks},
		{"fold", b.firstFold}, {"git", b.largeRepository},
		{"plan-pace", b.planPace}, {"plan-merges", b.planMerges}, {"plan-size", b.planSize}, {"plan-heap", b.planHeap},
		{"plan-queue", b.planQueue}, {"plan-job", b.planJob}, {"plan-culprits", b.planCulprits},
		{"pool-simulated", b.poolSimulated}, {"pool-real", b.poolReal}, {"pool-bytes", b.poolBytes},
		{"worktree-go", b.goWorktree}, {"worktree-modules", b.modulesWorktree},
	} {
		if !wanted.MatchString(group.name) {
			continue
		}
		fmt.Printf("\n# %s\n", group.name)
		if err := group.run(ctx); err != nil {
			return fmt.Errorf("%s: %w", group.name, err)
		}
	}
	return nil
}
