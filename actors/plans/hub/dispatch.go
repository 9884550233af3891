package hub

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"time"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
)

// dispatch is an errand that a machine has been given.
type dispatch struct {
	errand errand.Errand
	// workspace is the hub's own. isPaid is set once leaving the machine would waste tokens.
	workspace string
	isPaid    bool
	wake      chan struct{}

	// The rest is under the hub's lock.
	// key is in the machine's tables. The few keys are used again, so that those do not grow.
	key    string
	update *errand.Update
	// unread is why the hub could not take that in.
	unread      string
	troubledFor int
}

func (d *dispatch) trouble() string {
	if d.update == nil {
		return ""
	}
	return clip(cmp.Or(d.update.Trouble, d.unread))
}

func (d *dispatch) tick() {
	if d.troubledFor++; d.trouble() == "" {
		d.troubledFor = 0
	}
}

// errGone ends an errand whose machine has been given up.
var errGone = errors.New("the machine is gone")

// unfit ends an errand that its machine cannot do, or has answered wrongly.
type unfit struct{ error }

func newDispatch(e errand.Errand) *dispatch {
	a := &e.Assignment
	d := &dispatch{workspace: a.Terms.Workspace, wake: make(chan struct{}, 1)}
	d.isPaid = a.IsOfTask() && (a.Kind != schedule.Prepare || a.Task.RemoteWorktree != "")
	// The queue grows with the pool, and is no business of a machine's.
	a.Queue, a.FormerHeads, a.Batch, a.Trial = schedule.Queue{}, nil, nil, schedule.Trial{Blames: a.Trial.Blames}
	e.ID = rand.Text()
	d.errand = e
	return d
}

// taker takes in an update, which it may be given again. An error of the link makes it try again later.
type taker func(*line, errand.Update) error

func (m *member) add(d *dispatch) {
	taken := map[string]bool{}
	for _, other := range m.dispatches {
		taken[other.key] = true
	}
	for number := 0; d.key == "" || taken[d.key]; number++ {
		d.key = strconv.Itoa(number)
	}
	m.dispatches[d.errand.ID] = d
}

// follow gives a machine an errand that has been added to its own, and returns once take has had the ending.
func (h *Hub) follow(ctx context.Context, m *member, d *dispatch, take taker) error {
	var postedOn *line
	defer func() { h.withdraw(context.WithoutCancel(ctx), m, d, postedOn) }()
	for taken := (*errand.Update)(nil); ; {
		h.mu.Lock()
		current, update, hopeless := m.line, d.update, h.whyHopeless(m, d)
		h.mu.Unlock()
		if current != nil && current != postedOn && hopeless == nil {
			postedOn = current
			if err := d.post(ctx, current); err != nil {
				return err
			}
		}
		if update != taken && postedOn != nil {
			err := take(postedOn, *update)
			h.noteUnread(d, err)
			switch {
			case err == nil && update.Ending == nil:
				taken = update
			case !isOfLink(err):
				return err
			}
		}
		if hopeless != nil {
			return hopeless
		}
		select {
		case <-d.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// ofLink marks an error of a call to a machine, and not of the hub's own DSH or disk.
type ofLink struct{ error }

func (e ofLink) Unwrap() error { return e.error }

func isOfLink(err error) bool { return errors.As(err, new(ofLink)) }

func (h *Hub) noteUnread(d *dispatch, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if d.unread = ""; isOfLink(err) && !errors.Is(err, bridge.ErrNoHost) {
		d.unread = err.Error()
	}
}

// whyHopeless is nil while the errand is worth waiting for. A false loss costs tokens, and a slow one only time.
func (h *Hub) whyHopeless(m *member, d *dispatch) error {
	patience := h.patience
	if !d.isPaid {
		patience = min(patience, awayTicks)
	}
	switch {
	case m.isRemoved || m.unwellFor >= patience:
		return errGone
	case d.troubledFor >= patience:
		return unfit{errors.New(d.trouble())}
	}
	return nil
}

func (d *dispatch) post(ctx context.Context, l *line) error {
	e := d.errand
	e.SentAt = time.Now().UnixMilli()
	encoded, err := json.Marshal(e)
	if err != nil {
		return err
	}
	// A put that was given up could still arrive, after the errand had been withdrawn.
	_, err = l.wanted.Put(context.WithoutCancel(ctx), d.key, encoded)
	if err != nil && l.post.ctx.Err() == nil && !l.conn.IsClosed() {
		return unfit{fmt.Errorf("its work cannot be sent: %w", err)}
	}
	return nil // The errand waits for the next engine.
}

// withdraw keeps a machine that starts again from doing the errand again.
func (h *Hub) withdraw(ctx context.Context, m *member, d *dispatch, postedOn *line) {
	if postedOn != nil && !postedOn.conn.IsClosed() {
		h.warn("an errand was not withdrawn", postedOn.wanted.Delete(ctx, d.key))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(m.dispatches, d.errand.ID)
}
