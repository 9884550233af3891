package actors

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/dsh/bridge"
)

func TestQuietHasThreeValues(t *testing.T) {
	live := func(host status.Host) *bridge.Live { return &bridge.Live{Loaded: true, Host: host} }
	idle := live(status.Host{})
	ended := status.View{Status: status.Completed}
	for name, c := range map[string]struct {
		snapshot Snapshot
		view     status.View
		want     Quietness
	}{
		"ended":                       {Snapshot{heard: true, Live: idle}, ended, Quiet},
		"ended, and DSH is slow":      {Snapshot{}, ended, NotHeard},
		"ended, and DSH is down":      {Snapshot{heard: true, jobs: 1}, ended, Quiet},
		"dismissed":                   {Snapshot{heard: true}, status.View{Status: status.Unknown, Lapsed: true}, Quiet},
		"unfinished, and DSH is down": {Snapshot{heard: true}, status.View{Status: status.Unknown, HostDown: true}, Busy},
		"running":                     {Snapshot{heard: true, Live: idle}, status.View{Status: status.Running}, Busy},
		"a job runs":                  {Snapshot{heard: true, Live: idle, jobs: 1}, ended, Busy},
		"a person's work goes on":     {Snapshot{heard: true, Live: idle, atWork: true}, ended, Busy},
		"only DSH knows a subagent":   {Snapshot{heard: true, Live: live(status.Host{Subagents: 1})}, ended, Busy},
		"the log trails DSH":          {Snapshot{heard: true, Live: live(status.Host{Seq: 1})}, ended, Busy},
	} {
		c.snapshot.Requests = []Request{{View: c.view}}
		if got, why := c.snapshot.Quiet(); got != c.want || (why == "") != (got == Quiet) {
			t.Errorf("%s: got %d (%s), want %d", name, got, why, c.want)
		}
	}
}

// An ended task sends no more changes, so only another question can bring its state.
func TestDSHIsAskedAgainAboutAnEndedTaskUntilItAnswers(t *testing.T) {
	for name, failure := range map[string]error{
		"the call is lost": bridge.ErrInDoubt,
		"DSH is suspended": fmt.Errorf("%w: %w", bridge.ErrNoHost, bridge.ErrHung),
		"DSH refuses":      &bridge.Refusal{Code: "held-elsewhere"},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				first := w.start()
				id := first.delegate()
				w.dsh.end(id, "completed", "done")
				first.wait()
				first.exit()

				const outage = time.Minute
				recovery := time.Now().Add(outage)
				var failed atomic.Int64
				w.dsh.locked(func() {
					w.dsh.intercept = func(context.Context, any) error {
						if time.Now().After(recovery) {
							return nil
						}
						failed.Add(1)
						return failure
					}
				})
				watcher := w.start().Watch(id)
				defer watcher.Close()
				time.Sleep(outage + 2*longestDelay)
				if quietness, why := watcher.Snapshots()[0].Quiet(); quietness != Quiet {
					w.Errorf("the task is not quiet: %s", why)
				}
				if failed.Load() > 30 {
					w.Errorf("DSH was asked %d times in its outage", failed.Load())
				}
			})
		})
	}
}

func TestAnEndedTaskIsAtRestThoughDSHIsSlowToSaySo(t *testing.T) {
	for delay, isAtRest := range map[time.Duration]bool{0: true, 3 * peekPatience: true, 2 * wordPatience: false} {
		t.Run(delay.String(), func(t *testing.T) {
			inWorld(t, func(w *world) {
				first := w.start()
				id := first.delegate()
				w.dsh.end(id, "completed", "done")
				first.wait()
				first.exit()

				w.dsh.locked(func() {
					w.dsh.intercept = func(ctx context.Context, _ any) error {
						pause.For(ctx, delay)
						return ctx.Err()
					}
				})
				second := w.start()
				second.options.CallTimeout = time.Minute
				snapshot, err := second.SettledSnapshot(w.Context(), id)
				if err != nil {
					w.Fatal(err)
				}
				if err := snapshot.CheckAtRest(); (err == nil) != isAtRest {
					w.Errorf("at rest: %v", err)
				}
				began := time.Now()
				_, err = second.SettledSnapshot(w.Context(), id)
				if took := time.Since(began); err != nil || took > peekPatience {
					w.Errorf("a second look took %v: %v", took, err)
				}
			})
		})
	}
}
