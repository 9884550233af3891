package wake

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/persistence"
)

// ErrNoWake means that an id was never issued, or has outlived persistence.WakeLife.
var ErrNoWake = errors.New("there is no such wait; call dsh_wait again")

// Wake is a wait that goes on after its call has returned.
type Wake struct {
	ID, Caller string
	Wait       service.WaitArgs
	State      persistence.WakeState
	// Reply is what the wait returned.
	Reply                string
	CreatedAt, UpdatedAt time.Time
}

func (w *Waker) add(ctx context.Context, wake Wake) error {
	return w.store.AddWake(ctx, persistence.Wake{
		ID: wake.ID, Caller: wake.Caller, Arguments: string(reply.Encode(wake.Wait)), State: wake.State,
		CreatedAt: wake.CreatedAt.UnixMilli(),
	})
}

// Find returns a wake as it is stored.
func (w *Waker) Find(ctx context.Context, id string) (Wake, error) {
	stored, err := w.store.Wake(ctx, id)
	if stored == nil {
		return Wake{}, cmp.Or(err, ErrNoWake)
	}
	wake := Wake{
		ID: stored.ID, Caller: stored.Caller, State: stored.State, Reply: stored.Reply,
		CreatedAt: time.UnixMilli(stored.CreatedAt), UpdatedAt: time.UnixMilli(stored.UpdatedAt),
	}
	err = json.Unmarshal([]byte(stored.Arguments), &wake.Wait)
	return wake, err
}
