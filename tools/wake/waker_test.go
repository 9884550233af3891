package wake

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	"go.uber.org/zap"

	"dshmcp/internal/config"
	"dshmcp/internal/service"
)

// scriptedBell reports each use on a channel, and holds it until the test answers.
type scriptedBell struct {
	doubts  []time.Duration
	uses    chan string
	answers chan error
}

func (b *scriptedBell) Doubt() (doubt time.Duration) {
	if len(b.doubts) > 0 {
		doubt, b.doubts = b.doubts[0], b.doubts[1:]
		b.uses <- "doubt"
	}
	return doubt
}

func (b *scriptedBell) Ring(context.Context) error {
	b.uses <- "ring"
	return <-b.answers
}

func (b *scriptedBell) TakeBack(context.Context) error {
	b.uses <- "take back"
	return nil
}

func (b *scriptedBell) expect(t *testing.T, uses ...string) {
	t.Helper()
	var got []string
	for range uses {
		got = append(got, <-b.uses)
	}
	if !slices.Equal(got, uses) || len(b.uses) > 0 {
		t.Fatalf("the bell had %v and %d more uses, want %v", got, len(b.uses), uses)
	}
}

// armed returns a waker with one wake. Its caller has no tasks, so it is soon due.
func armed(t *testing.T, doubts ...time.Duration) (*Waker, *scriptedBell) {
	cfg, err := config.Load(t.TempDir(), func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	svc := service.New(cfg, zap.NewNop())
	t.Cleanup(svc.Close)
	waker := New(svc)
	t.Cleanup(waker.Close)
	bell := &scriptedBell{doubts, make(chan string, 10), make(chan error, 10)}
	if _, err := waker.Arm(t.Context(), "me", service.WaitArgs{}, bell); err != nil {
		t.Fatal(err)
	}
	return waker, bell
}

func TestARingThatFailsIsTriedAgain(t *testing.T) {
	waker, bell := armed(t, time.Millisecond)
	bell.answers <- errors.New("the database is locked")
	bell.answers <- nil
	bell.expect(t, "doubt", "ring", "ring")
	waker.Close()
	bell.expect(t)
}

func TestOnlyALaterWaitOfTheCallerTakesARingBack(t *testing.T) {
	waker, bell := armed(t)
	bell.expect(t, "ring")
	bell.answers <- nil
	waker.Replace(t.Context(), "another", service.WaitArgs{})
	waker.Replace(t.Context(), "me", service.WaitArgs{SessionIDs: []string{"mistyped"}})
	bell.expect(t)
	waker.Replace(t.Context(), "me", service.WaitArgs{})
	waker.Replace(t.Context(), "me", service.WaitArgs{})
	bell.expect(t, "take back")
}

func TestAWakeThatIsHeldBackCanBeDisarmed(t *testing.T) {
	waker, bell := armed(t, time.Hour)
	bell.expect(t, "doubt")
	waker.Replace(t.Context(), "me", service.WaitArgs{})
	waker.Close()
	bell.expect(t)
}
