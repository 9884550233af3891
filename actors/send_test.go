package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"dshmcp/actors/command"
	"dshmcp/internal/dsh/bridge"
)

func isPrompt(params any) bool {
	_, is := params.(bridge.PromptCall)
	return is
}

// hang is a call that DSH never answers.
func hang(ctx context.Context) error {
	<-ctx.Done()
	return bridge.ErrInDoubt
}

// burst makes many sends at once, and returns their errors.
func burst(count int, send func(i int) error) []error {
	errs := make([]error, count)
	var sends sync.WaitGroup
	for i := range count {
		sends.Go(func() { errs[i] = send(i) })
	}
	sends.Wait()
	return errs
}

func TestABurstWaitsItsTurnOffTheClock(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		running := p.delegate()
		steered := make(chan time.Duration, 1)
		time.AfterFunc(time.Second, func() {
			began := time.Now()
			_, err := p.send(running, "")
			if err != nil {
				w.Error(err)
			}
			steered <- time.Since(began)
		})
		w.must(errors.Join(burst(100, func(int) error {
			_, err := p.send("", "")
			return err
		})...))
		for id, session := range w.dsh.sessions {
			if len(session.prompts) == 0 {
				w.Errorf("session %s is blank", id)
			}
		}
		if took := <-steered; len(w.dsh.sessions) != 101 || took > createCost {
			w.Errorf("%d sessions were made, and a word to a running task waited %s", len(w.dsh.sessions), took)
		}
	})
}

func TestABurstAtAHungDSHIsRefusedAtOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		p, began := w.start(), time.Now()
		w.dsh.intercept = func(ctx context.Context, _ any) error { return hang(ctx) }
		for _, err := range burst(500, func(int) error {
			_, err := p.send("", "")
			return err
		}) {
			w.expectWords(err, "Nothing was sent")
		}
		if took := time.Since(began); took > 15*testCallTimeout {
			w.Errorf("the refusals took %s", took)
		}
	})
}

func TestSendsThatHangHoldUpNoOthers(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		p.options.CallTimeout = time.Minute
		stuck, free := p.delegate(), p.delegate()
		w.dsh.locked(func() {
			w.dsh.intercept = func(ctx context.Context, params any) error {
				if call, is := params.(bridge.PromptCall); is && call.SessionID == stuck {
					return hang(ctx)
				}
				return nil
			}
		})
		for range sendSlots {
			go func() { _, _ = p.send(stuck, "") }()
		}
		synctest.Wait()
		began := time.Now()
		_, err := p.send(free, "")
		if took := time.Since(began); err != nil || took > slotLease {
			w.Errorf("the send took %s: %v", took, err)
		}
	})
}

func TestOneKeyRunsOnceFromManyCallsAndProcesses(t *testing.T) {
	inWorld(t, func(w *world) {
		processes := []*process{w.start(), w.start()}
		w.dsh.loseReply = func(params any) bool { return isPrompt(params) && time.Now().Second() == 0 }
		replayed := make([]bool, 10)
		w.must(errors.Join(burst(10, func(i int) error {
			sent, err := processes[i%2].send("", "key")
			replayed[i] = sent.Replayed
			return err
		})...))
		firsts := slices.DeleteFunc(replayed, func(is bool) bool { return is })
		if len(w.dsh.sessions) != 1 || len(w.dsh.sessions["s1"].prompts) != 1 || len(firsts) != 1 {
			w.Errorf("%d sessions, prompts %v, %d first receipts", len(w.dsh.sessions), w.dsh.sessions["s1"].prompts, len(firsts))
		}
	})
}

func TestAKeyUsedAgainAfterAPruneGetsItsOwnOutcome(t *testing.T) {
	inWorld(t, func(w *world) {
		p, sessionID := w.start(), ""
		for use := range 3 {
			sent, err := p.send(sessionID, "key")
			w.must(err)
			sessionID = sent.Task.SessionID
			again, err := p.send(sessionID, "key")
			if err != nil || sent.Replayed || !again.Replayed || again.Request.ID != sent.Request.ID {
				w.Fatalf("use %d gave %+v, and its repeat %+v: %v", use, sent, again, err)
			}
			w.dsh.end(sessionID, "completed", fmt.Sprint("answer", use))
			w.expect(p.wait(), fmt.Sprintf("s1 completed answer%d; 0 remain", use))
			w.must(p.options.Store.DeleteTask(w.Context(), sent.Task))
		}
	})
}

func TestARetriedRequestsFailureIsTold(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		id := p.delegate()
		w.dsh.end(id, "completed", "first")
		p.wait()
		w.dsh.locked(func() {
			w.dsh.intercept = func(ctx context.Context, params any) error {
				if isPrompt(params) {
					return hang(ctx)
				}
				return nil
			}
		})
		_, err := p.send(id, "key")
		w.expectWords(err, "in doubt")
		w.expect(p.wait(), "s1 failed not-sent; 0 remain")

		w.dsh.locked(func() { w.dsh.intercept = nil })
		sent, err := p.send(id, "key")
		if err != nil || sent.Replayed {
			w.Fatalf("the retry gave %+v: %v", sent, err)
		}
		w.dsh.end(id, "error", "")
		w.expect(p.wait(), "s1 failed error; 0 remain")
	})
}

func TestAnAnswerReachesOnlyTheQuestionThatWasShown(t *testing.T) {
	inWorld(t, func(w *world) {
		p := w.start()
		id := p.delegate()
		answer := func(caller, waitID string) error {
			_, err := p.Answer(w.Context(), command.Answer{SessionID: id, Caller: caller, WaitID: waitID})
			return err
		}
		// A session's only question cannot be mistaken, whoever answers.
		w.dsh.ask(id, "q1")
		w.must(answer("stranger", ""))

		w.dsh.ask(id, "q2")
		w.expect(p.wait(), "s1 waiting; 1 remain")
		w.dsh.ask(id, "q3")
		w.expectWords(answer("me", ""), "not one that you were shown")
		w.expectWords(answer("stranger", ""), "not one that you were shown")
		w.expectWords(answer("me", "q2"), "already settled")

		p.Disown(p.wait().tellings)
		synctest.Wait()
		w.expectWords(answer("me", ""), "not one that you were shown")
		w.expect(p.wait(), "s1 waiting repeated; 1 remain")
		w.must(answer("me", ""))
		if answered := strings.Join(w.dsh.sessions[id].answered, " "); answered != "q1 q3" {
			w.Errorf("the answers went to %s", answered)
		}
	})
}
