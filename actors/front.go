package actors

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors/command"
	"dshmcp/actors/news"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// confirmPatience is the most that noting a sign of life adds to the call that gave it.
const confirmPatience = 200 * time.Millisecond

var errStopping = errors.New("dshmcp is shutting down")

func (s *System) newTicket() ticket { return ticket(s.tickets.Add(1)) }

// post gives an order to an actor, and returns where its result will come.
func (s *System) post(to address, t ticket, body any) <-chan result {
	results := make(chan result, 1)
	s.tell(post{to, order{t, body}, results})
	return results
}

// ask posts an order and waits for its result. The order goes on if ctx ends first.
func ask[Value any](ctx context.Context, s *System, to address, body any) (Value, error) {
	var value Value
	select {
	case result := <-s.post(to, s.newTicket(), body):
		value, _ = result.value.(Value)
		return value, result.err
	case <-ctx.Done():
		return value, fmt.Errorf("%w: %w", bridge.ErrInDoubt, ctx.Err())
	case <-s.stopping:
		return value, fmt.Errorf("%w: %w", bridge.ErrInDoubt, errStopping)
	}
}

// Send delivers a prompt exactly once. It takes no context, since a caller that goes away must not leave
// a request half made. Each of its steps is bounded, and its wait for a turn ends if DSH hangs.
func (s *System) Send(send command.Send) (command.Sent, error) {
	return ask[command.Sent](context.Background(), s, taskAt(send.Task.SessionID), send)
}

// Cancel stops a task's work.
func (s *System) Cancel(ctx context.Context, cancel command.Cancel) (command.Cancelled, error) {
	return ask[command.Cancelled](ctx, s, taskAt(cancel.SessionID), cancel)
}

// Answer returns how many answers reached the agent.
func (s *System) Answer(ctx context.Context, answer command.Answer) (delivered int, err error) {
	return ask[int](ctx, s, taskAt(answer.SessionID), answer)
}

// Approve returns the policy that holds afterwards.
func (s *System) Approve(ctx context.Context, approve command.Approve) (mode string, err error) {
	return ask[string](ctx, s, taskAt(approve.SessionID), approve)
}

// Announce tells a caller's waits that a request is being made, so that none says that nothing remains.
// The returned function takes the request's task, or nothing if it was refused.
func (s *System) Announce(caller string, continues bool) (ended func(sessionID string)) {
	t := s.newTicket()
	s.tell(forward{callerAt(caller), sendBegan{t, continues}})
	return func(sessionID string) { s.tell(forward{callerAt(caller), sendEnded{t, sessionID}}) }
}

// Await holds until a caller has news or the query's time runs out. The news counts as told unless
// the tellings are given to Disown, or no Confirm comes before the caller's next connection.
func (s *System) Await(ctx context.Context, query news.Query) (reply.Updates, []persistence.Telling, error) {
	t := s.newTicket()
	results := s.post(callerAt(query.Caller), t, query)
	for cancelled := ctx.Done(); ; cancelled = nil {
		select {
		case result := <-results:
			value, _ := result.value.(awaited)
			return value.updates, value.tellings, result.err
		case <-cancelled:
			// The wait may be claiming news at this moment, so its result is still needed.
			s.tell(forward{callerAt(query.Caller), abandon{t}})
		case <-s.stopping:
			return reply.Updates{}, nil, errStopping
		}
	}
}

// Confirm notes that the replies with these tellings have arrived. If that fails, their news is only told again.
func (s *System) Confirm(tellings []persistence.Telling) {
	if len(tellings) == 0 {
		return
	}
	noted := make(chan struct{})
	s.spawn(func(ctx context.Context) {
		defer close(noted)
		err := s.options.Store.ConfirmTellings(context.WithoutCancel(ctx), tellings)
		s.warn("a reply was not noted as received", err)
	})
	select {
	case <-noted:
	case <-time.After(confirmPatience):
	}
}

// Disown makes the news of a reply untold again. A wait that begins afterwards tells it.
func (s *System) Disown(tellings []persistence.Telling) {
	if len(tellings) > 0 {
		s.tell(forward{callerAt(tellings[0].Caller), disown{tellings}})
	}
}

// News is the snapshot as the pure packages take it.
func (s *Snapshot) News() *news.Task {
	task := &news.Task{
		Record: s.Stored(), Requests: s.Requests, Mailbox: s.Mailbox,
		Cursors: s.Cursors, Tellings: s.tellings, Seq: s.Seq, LogFault: s.LogFault, Warnings: s.Warnings,
		FollowUps: s.followUps,
	}
	if s.Header != nil {
		task.Folder = s.Header.Cwd
	}
	return task
}

// Find picks a request by its id, or with none the newest.
func (s *Snapshot) Find(requestID string) (Request, error) { return s.News().Find(requestID, nil) }

// State describes a request in full, with no limit on size.
func (s *Snapshot) State(request Request) reply.State { return reply.StateOf(s.News(), request) }

// SessionsDir is DSH's default place for logs.
func (s *System) SessionsDir() string { return s.options.SessionsDir }

// NoteRead tells upkeep that somebody has seen to a subject's outcome. If that fails, the subject is only kept longer.
func (s *System) NoteRead(ctx context.Context, subject string) {
	if err := s.options.Store.NoteRead(ctx, subject); err != nil {
		s.options.Log.Debug("a reading was not noted", zap.Error(err))
	}
}
