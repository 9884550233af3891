package actors

import (
	"context"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
)

// onRead runs a hook inside each tailer, before it reads. Call it before starting a process.
func (w *world) onRead(hook func(logtail.Cursor)) {
	readLog = func(path string, from logtail.Cursor, detail logtail.Detail) (logtail.Batch, error) {
		hook(from)
		return logtail.Read(path, from, detail)
	}
	w.Cleanup(func() { readLog = logtail.Read })
}

// poison makes a task's actor panic when it shows a snapshot that meets the condition.
type poison struct{ strikes func(*Snapshot) bool }

func (p *poison) show(snapshot *Snapshot) {
	if snapshot.Err == nil && p.strikes(snapshot) {
		panic("on purpose")
	}
}

func TestAFailedTailerResumesWhereItWas(t *testing.T) {
	inWorld(t, func(w *world) {
		var panicsLeft, fromTheStart atomic.Int64
		w.onRead(func(from logtail.Cursor) {
			if from.Offset == 0 {
				fromTheStart.Add(1)
			} else if panicsLeft.Add(-1) >= 0 {
				panic("on purpose")
			}
		})
		p := w.start()
		id := p.delegate()
		waiting := p.startWait(w.Context())
		panicsLeft.Store(3)
		w.dsh.end(id, "completed", "done")
		w.expect(<-waiting, "s1 completed done; 0 remain")
		if p.errors.Len() != 3 || fromTheStart.Load() != 1 {
			w.Errorf("%d panics were logged, and the log was read from its start %d times", p.errors.Len(), fromTheStart.Load())
		}

		p.delegate()
		synctest.Wait()
		panicsLeft.Store(1 << 30)
		w.expectWords(p.wait().text, "s2 unknown reading the session log keeps failing: on purpose")
	})
}

func TestAFailedTaskOrRootCostsAWaitNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		id := p.delegate()
		waiting := p.startWait(w.Context())
		var panicsLeft atomic.Int64
		panicsLeft.Store(childPatience - 1)
		p.tell(watch{id, &poison{func(*Snapshot) bool { return panicsLeft.Add(-1) >= 0 }}})
		p.tell(liveChanged{})
		w.dsh.end(id, "completed", "done")
		w.expect(<-waiting, "s1 completed done; 0 remain")
	})
}

func TestTheRootGivesUpOnATaskThatAlwaysFails(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		bad, good := p.delegate(), p.delegate()
		// A log that cannot be folded costs only its own task.
		p.tell(watch{bad, &poison{func(s *Snapshot) bool { return s.Header != nil }}})
		time.Sleep(10 * time.Second)
		w.expectWords(p.wait().text, "s1 unknown", "failed inside (on purpose)", "2 remain")
		w.dsh.end(good, "completed", "done")
		w.expect(p.wait(), "s2 completed done; 1 remain")

		always := &poison{func(*Snapshot) bool { return true }}
		p.tell(watch{bad, always})
		time.Sleep(time.Minute)
		panics := p.errors.Len()
		w.expectWords(p.wait().text, "task s1 cannot be followed", "on purpose")
		time.Sleep(time.Hour)
		if p.errors.Len() != panics {
			w.Error("the root still restarts the task")
		}
	})
}

func TestAnOrderGetsAResultEvenFromAPanic(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		id := p.delegate()
		w.dsh.locked(func() {
			w.dsh.intercept = func(_ context.Context, params any) error {
				if _, is := params.(bridge.PromptCall); is {
					panic("on purpose")
				}
				return nil
			}
		})
		_, err := p.send(id, "")
		w.expectWords(err, "failed inside (on purpose)")
		w.expect(p.wait(), "s1 failed not-sent; 1 remain")
	})
}

func TestIdleActorsAreDropped(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		id := p.delegate()
		w.dsh.end(id, "completed", "done")
		p.wait()
		// Its last observer goes while the task is between two actors.
		failing := &poison{func(*Snapshot) bool { return true }}
		p.tell(watch{id, failing})
		synctest.Wait()
		p.tell(unwatch{id, failing})
		time.Sleep(2 * callerRest)
		synctest.Wait()
		if len(w.dsh.followers) > 0 || len(w.dsh.streams) > 0 {
			w.Errorf("%d logs are still followed, and %d streams open", len(w.dsh.followers), len(w.dsh.streams))
		}
	})
}
