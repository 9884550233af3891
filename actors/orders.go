package actors

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"dshmcp/actors/command"
	"dshmcp/actors/news"
	"dshmcp/actors/outbox"
	"dshmcp/actors/status"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
)

// desk holds the orders that a task has taken and not yet carried out.
type desk struct {
	// sends go one at a time, so that DSH queues them in the order of their arrival.
	sends   []heldOrder
	answers []heldOrder
	// cancels have been to DSH, and wait for a look at what is left to dismiss.
	cancels []heldCancel
	// cancelling counts those that are on their way there.
	cancelling int
	// judgedRead is the last read whose snapshot the held orders have seen.
	judgedRead int
}

// heldOrder waits for a snapshot of read number firstRead or later.
type heldOrder struct {
	order
	firstRead int
}

type heldCancel struct {
	cancelDone
	firstRead int
}

func (d *desk) busy() bool { return len(d.sends)+len(d.answers)+d.cancelling > 0 }

func (t *task) takeOrder(o order) {
	system, self := t.system, t.self
	switch body := o.body.(type) {
	case command.Send:
		held := heldOrder{order: o}
		if body.Key != "" {
			held.firstRead = t.nextReadNumber() // the log says which of the key's ids are used up
			t.read()
		}
		t.desk.sends = append(t.desk.sends, held)
		t.startNextSend()
	case command.Cancel:
		t.desk.cancelling++
		call := bridge.CancelCall{
			SessionID: t.sessionID, ClearQueue: body.ClearQueue, RequestID: body.OnlyRequest, TurnOnly: body.TurnOnly,
		}
		system.work(o.ticket, func(ctx context.Context) {
			cancelled, err := system.Plugin().Cancel(ctx, call)
			system.send(self, cancelDone{o.ticket, cancelled, err})
		})
	case command.Answer:
		t.desk.answers = append(t.desk.answers, heldOrder{o, t.nextReadNumber()})
		t.read()
	case command.Approve:
		system.work(o.ticket, func(ctx context.Context) {
			mode, err := system.Plugin().Approve(ctx, bridge.ApprovalCall(body))
			system.finish(o.ticket, mode, err)
		})
		t.read()
	case ack, unack:
		t.queueCursorWrite(o)
	}
}

func (t *task) startNextSend() {
	if len(t.desk.sends) == 0 || len(t.sends.machines) > 0 || t.desk.sends[0].firstRead > t.desk.judgedRead {
		return
	}
	next := t.desk.sends[0]
	t.desk.sends = slices.Delete(t.desk.sends, 0, 1)
	send := next.body.(command.Send)
	machine, effects := outbox.Start(send, command.UnusedID(send.Key, t.history.Has), time.Now())
	t.sends.run(next.ticket, machine, effects)
}

func (t *task) stepSend(done stepDone) {
	if machine := t.sends.machines[done.ticket]; machine.State == outbox.Accepted {
		t.chores.witness(machine.Request.ID)
	}
	t.sends.step(done)
	if len(t.sends.machines) == 0 {
		t.usedAt = time.Now()
		t.read()
		t.startNextSend()
	}
}

// serveHeldOrders goes on with the orders for which this snapshot is fresh enough.
func (t *task) serveHeldOrders(snapshot *Snapshot) {
	t.desk.judgedRead = t.reads
	t.startNextSend()
	for len(t.desk.answers) > 0 && t.desk.answers[0].firstRead <= t.reads {
		t.answer(t.desk.answers[0].order, snapshot)
		t.desk.answers = t.desk.answers[1:]
	}
	for len(t.desk.cancels) > 0 && t.desk.cancels[0].firstRead <= t.reads {
		t.finishCancel(t.desk.cancels[0].cancelDone, snapshot)
		t.desk.cancels = t.desk.cancels[1:]
		t.desk.cancelling--
	}
}

var errNotShown = errors.New("the open question is not one that you were shown: someone else answered yours, or " +
	"you have yet to see this one. Nothing was answered; poll the task for its question")

// answer ties an answer to one asking of a question, which the plugin then holds it to.
func (t *task) answer(o order, snapshot *Snapshot) {
	answer := o.body.(command.Answer)
	call := bridge.AnswerCall{
		SessionID: t.sessionID, WaitID: answer.WaitID, Answers: answer.Answers, ByPerson: answer.ByPerson,
	}
	listener := news.Listener{Caller: answer.Caller, Connection: t.system.connection}
	open := snapshot.openQuestions()
	shown := slices.IndexFunc(open, func(wait status.Ask) bool {
		return listener.WasShown(snapshot.News(), wait, time.Now())
	})
	unseen := call.WaitID == "" && shown < 0
	if call.WaitID == "" && len(open) > 0 {
		call.WaitID = open[max(shown, 0)].ID
	}
	system := t.system
	system.work(o.ticket, func(ctx context.Context) {
		// A sender may have learnt of the question in another way. If it is the session's only one, it is that one.
		if unseen && questionsAsked(snapshot.Task.LogPath) > 1 {
			system.finish(o.ticket, 0, unanswerable(open))
			return
		}
		delivered, err := system.Plugin().Answer(ctx, call)
		system.finish(o.ticket, delivered, err)
	})
}

func unanswerable(open []status.Ask) error {
	if len(open) == 0 {
		return errors.New("the task has no open question; poll it for its state")
	}
	return errNotShown
}

func (s *Snapshot) openQuestions() []status.Ask {
	if s.Live == nil {
		return nil
	}
	isApproval := func(wait status.Ask) bool { return wait.Kind == reply.ApprovalWait }
	return slices.DeleteFunc(slices.Clone(s.Live.Asks), isApproval)
}

// questionsAsked counts the calls in a log of the tools that put a question to the user.
func questionsAsked(logPath string) (count int) {
	_, _ = logtail.Scan(logPath, logtail.Brief, func(event logtail.Event) {
		call, isCall := event.Data.(logtail.ToolCall)
		if isCall && (call.Name == "ask_user_question" || call.Name == "exit_plan_mode") {
			count++
		}
	})
	return count
}

// finishCancel dismisses the requests that would stay unknown for ever. They are not said to be
// cancelled, since they may have completed.
func (t *task) finishCancel(done cancelDone, snapshot *Snapshot) {
	var hopeless []Request
	for _, request := range snapshot.Requests {
		if request.Record.State != "" && staysUnknown(request, snapshot, done.err) {
			hopeless = append(hopeless, request)
		}
	}
	if len(hopeless) == 0 {
		t.system.finish(done.ticket, command.Cancelled{Cancelled: done.cancelled}, done.err)
		return
	}
	system, self := t.system, t.self
	system.work(done.ticket, func(ctx context.Context) {
		var errs []error
		for _, request := range hopeless {
			reason := fmt.Sprintf("dismissed, since its outcome cannot be known: %s", request.Reason)
			view := status.View{Status: status.Unknown, Lapsed: true, Reason: reason}
			errs = append(errs, system.storeOutcome(ctx, request.Record.ID, view))
		}
		system.send(self, wake{})
		left := command.Cancelled{Cancelled: done.cancelled, Dismissed: len(hopeless)}
		system.finish(done.ticket, left, errors.Join(errs...))
	})
}

// staysUnknown reports whether nothing will ever tell a request's outcome, given how DSH took a cancel of it.
func staysUnknown(request Request, snapshot *Snapshot, cancelErr error) bool {
	if request.Status != status.Unknown || request.Lapsed {
		return false
	}
	var refusal *bridge.Refusal
	switch {
	case cancelErr == nil:
		return !request.HostDown
	case errors.Is(cancelErr, bridge.ErrInDoubt), errors.Is(cancelErr, bridge.ErrHung):
		return false
	case errors.As(cancelErr, &refusal):
		return !slices.Contains([]string{"held-elsewhere", "unloading", "protocol"}, refusal.Code)
	}
	// No DSH runs, and the next will find no session.
	return snapshot.Header == nil && !request.HostDown
}
