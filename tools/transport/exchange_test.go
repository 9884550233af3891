package transport

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"dshmcp/persistence"
)

// ledger notes what becomes of a reply's news.
type ledger struct{ entries []string }

func (l *ledger) Confirm([]persistence.Telling) { l.entries = append(l.entries, "confirm") }
func (l *ledger) Disown([]persistence.Telling)  { l.entries = append(l.entries, "disown") }
func (l *ledger) String() string                { return strings.Join(l.entries, " ") }

func someNews(repeats bool) persistence.Told {
	return persistence.Told{Tellings: []persistence.Telling{{Caller: "caller"}}, Repeats: repeats}
}

func TestNewsCountsOnlyIfTheClientKeepsTheReply(t *testing.T) {
	broken := errors.New("broken pipe")
	for _, c := range []struct {
		name, cancelAt string
		writeErr       error
		want           string
	}{
		{name: "delivered", want: "write confirm"},
		{name: "cancelled before the write", cancelAt: "before", want: "disown"},
		{name: "cancelled during the write", cancelAt: "during", want: "write disown"},
		{name: "cancelled after the write", cancelAt: "after", want: "write disown"},
		{name: "cancelled after a sign of life", cancelAt: "last", want: "write confirm disown"},
		{name: "the write fails", writeErr: broken, want: "write disown"},
		{name: "cancelled after a failed write", writeErr: broken, cancelAt: "after", want: "write disown"},
	} {
		t.Run(c.name, func(t *testing.T) {
			news := &ledger{}
			x := &exchanges{ledger: news}
			ctx, e, _ := x.begin(t.Context(), "1", 10)
			e.Carry(someNews(false))
			cancelIf := func(moment string) {
				if c.cancelAt == moment {
					x.cancel("1")
					x.cancel("1")
				}
			}
			cancelIf("before")
			x.finish(e, func() error {
				news.entries = append(news.entries, "write")
				cancelIf("during")
				return c.writeErr
			})
			cancelIf("after")
			x.confirm(x.heardOn(nil))
			cancelIf("last")
			if news.String() != c.want || ctx.Err() == nil || len(x.open) != 0 || x.weight != 0 {
				t.Errorf("got %q, want %q; %d bytes of %d calls are still counted", news, c.want, x.weight, len(x.open))
			}
		})
	}
}

func TestACallOnAnotherLineDecidesTheCallersLastReply(t *testing.T) {
	for _, c := range []struct {
		name, caller, want string
		openedAfter        time.Duration
		repeats            bool
	}{
		{name: "a line of the same pool", caller: "caller", openedAfter: -time.Second, want: "confirm"},
		{name: "a new line", caller: "caller", openedAfter: time.Second, want: "disown"},
		{name: "a new line after a repeat", caller: "caller", openedAfter: time.Second, repeats: true, want: "confirm"},
		{name: "another caller", caller: "other", openedAfter: time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			news := &ledger{}
			x := &exchanges{ledger: news}
			_, first, _ := x.begin(t.Context(), "1", 1)
			first.line = &line{}
			first.Carry(someNews(c.repeats))
			x.finish(first, func() error { return nil })
			_, next, _ := x.begin(t.Context(), "2", 1)
			next.line = &line{openedAt: time.Now().Add(c.openedAfter)}
			next.Identify(c.caller)
			if news.String() != c.want {
				t.Errorf("%s: got %q, want %q", c.name, news, c.want)
			}
		})
	}
}

func TestCallsInFlightAreBounded(t *testing.T) {
	var x exchanges
	ctx := context.Background()
	_, large, _ := x.begin(ctx, "large", maxBytesInFlight)
	if _, _, refusal := x.begin(ctx, "more", 1); refusal == "" {
		t.Error("the byte limit was passed")
	}
	x.finish(large, func() error { return nil })
	for id := range maxCallsInFlight + 1 {
		if _, _, refusal := x.begin(ctx, fmt.Sprint(id), 1); (refusal != "") != (id == maxCallsInFlight) {
			t.Fatalf("call %d got %q", id, refusal)
		}
	}
}

func TestSharedIDCancelsNobody(t *testing.T) {
	var x exchanges
	first, _, _ := x.beginShared(t.Context(), "1", 1)
	second, _, refusal := x.beginShared(t.Context(), "1", 1)
	x.cancel("1")
	if refusal != "" || first.Err() != nil || second.Err() != nil {
		t.Errorf("the calls have %v and %v, after the refusal %q", first.Err(), second.Err(), refusal)
	}
}
