package actors

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dshmcp/actors/command"
)

func TestAWaitThatOvertakesItsDelegationTakesItIn(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		waiting := p.startWait(w.Context())
		time.Sleep(200 * time.Millisecond)
		w.dsh.end(p.delegate(), "completed", "done")
		w.expect(<-waiting, "s1 completed done; 0 remain")
	})
}

func TestAWaitFindsWhatAnotherProcessDelegates(t *testing.T) {
	inWorld(t, func(w *world) {
		p, other := w.start(), w.start()
		p.delegate()
		waiting := p.startWait(w.Context())
		w.dsh.end(other.delegate(), "completed", "done")
		w.expect(<-waiting, "s2 completed done; 1 remain")
	})
}

// However waits and reports fall, in one process or two, the replies together have each report once.
func TestOpenWaitsShareTheNews(t *testing.T) {
	for seed := range uint64(4) {
		inWorld(t, func(w *world) {
			random := rand.New(rand.NewPCG(seed, 1))
			processes := []*process{w.start(), w.start()}
			ids := []string{processes[0].delegate(), processes[1].delegate()}
			var want []string
			kept := make(chan string, 1000)
			for range 4 {
				p := processes[random.IntN(2)]
				go func() {
					for w.Context().Err() == nil {
						reply := <-p.openWait(w.Context())
						p.Confirm(reply.tellings)
						kept <- reply.text
					}
				}()
			}
			for i := range 12 {
				want = append(want, fmt.Sprint("#r", i))
				w.report(ids[random.IntN(2)], want[i][1:])
				time.Sleep(time.Duration(random.IntN(3)) * 300 * time.Millisecond)
			}
			time.Sleep(time.Second)
			var got []string
			for len(kept) > 0 {
				words := strings.Fields(strings.ReplaceAll(<-kept, ";", ""))
				got = append(got, slices.DeleteFunc(words, func(word string) bool { return word[0] != '#' })...)
			}
			slices.Sort(got)
			slices.Sort(want)
			if !slices.Equal(got, want) {
				w.Errorf("seed %d: told %v", seed, got)
			}
		})
	}
}

func TestAnUnconfirmedReplyIsToldAgainOnTheNextConnection(t *testing.T) {
	inWorld(t, func(w *world) {
		asleep := w.start()
		id := asleep.delegate()
		w.report(id, "found")
		w.dsh.end(id, "completed", "done")
		w.expect(asleep.wait(), "s1 completed done #found; 0 remain")
		w.expect(asleep.wait(), "0 remain")

		awake := w.start()
		awake.Confirm(w.expect(awake.wait(), "s1 completed done #found repeated; 0 remain").tellings)
		w.expect(w.start().wait(), "0 remain")
	})
}

func TestAWaitLeftOpenOnAnOldConnectionLosesToTheNew(t *testing.T) {
	inWorld(t, func(w *world) {
		asleep := w.start()
		id := asleep.delegate()
		forgotten := asleep.startWait(w.Context())
		waiting := w.start().startWait(w.Context())
		w.dsh.end(id, "completed", "done")
		w.expect(<-waiting, "s1 completed done; 0 remain")
		w.expect(<-forgotten, "0 remain")
	})
}

func TestACancelledCallLosesNoNews(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		id := p.delegate()
		ctx, cancel := context.WithCancel(w.Context())
		waiting := p.startWait(ctx)
		cancel()
		w.expect(<-waiting, "0 remain: context canceled")

		w.dsh.end(id, "completed", "done")
		dropped := w.expect(p.wait(), "s1 completed done; 0 remain")
		// The client's cancellation crosses the reply, and another of its calls.
		p.Confirm(dropped.tellings)
		p.Disown(dropped.tellings)
		w.expect(p.wait(), "s1 completed done repeated; 0 remain")
	})
}

func TestAWaitLeavesFinishedTasksAloneUntilTheirLogsGrow(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		id := p.delegate()
		w.report(id, "early")
		w.dsh.end(id, "completed", "done")
		p.Confirm(p.wait().tellings)
		open := func() []string {
			sessionIDs, err := p.options.Store.OpenTasks(w.Context(), "me", p.connection)
			w.must(err)
			return sessionIDs
		}
		mailboxes, _ := filepath.Glob(filepath.Join(w.state, "reports", "*"))
		appendLine(mailboxes[0], `{"seq":2,"message":"late"}`)
		if len(open()) > 0 {
			w.Error("the mailbox of a finished task was read")
		}
		w.dsh.act(id, func(s *fakeSession) { s.write("step/start", `"step":1`) })
		w.expect(p.wait(), "s1 completed done #late; 0 remain")
		if len(open()) > 0 {
			w.Error("the task stays open")
		}
	})
}

func (w *world) deleteSession(sessionID string) {
	w.dsh.locked(func() {
		w.must(os.RemoveAll(filepath.Dir(w.dsh.sessions[sessionID].log)))
		delete(w.dsh.sessions, sessionID)
	})
}

func TestAnOutcomeOutlivesItsLog(t *testing.T) {
	inWorld(t, func(w *world) {
		witness := w.start()
		id := witness.delegate()
		w.dsh.end(id, "completed", "done")
		synctest.Wait()
		witness.exit()
		w.deleteSession(id)
		w.expect(w.start().wait(), "s1 completed done; 0 remain")
	})
}

func TestCancelDismissesWhatCanNeverBeKnown(t *testing.T) {
	inWorld(t, func(w *world) {
		first := w.start()
		id := first.delegate()
		first.exit()
		w.dsh.end(id, "completed", "done")
		w.deleteSession(id)

		p := w.start()
		w.expectWords(p.wait().text, "s1 unknown the session log is missing", "1 remain")
		cancelled, err := p.Cancel(w.Context(), command.Cancel{SessionID: id})
		if err != nil || cancelled.Dismissed != 1 {
			w.Fatalf("the cancel gave %+v: %v", cancelled, err)
		}
		w.expect(p.wait(), "0 remain")
	})
}
