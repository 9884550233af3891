package tools

import (
	"context"
	"errors"
	"fmt"
	"testing"
)

// ledger notes what becomes of a reply's news.
type ledger struct{ entries string }

func (l *ledger) Commit() { l.entries += "commit " }
func (l *ledger) Undo()   { l.entries += "undo " }

func TestNewsCountsOnlyIfTheClientKeepsTheReply(t *testing.T) {
	for _, c := range []struct {
		name, cancelAt string
		writeErr       error
		want           string
	}{
		{name: "delivered", want: "write commit "},
		{name: "cancelled before the write", cancelAt: "before", want: ""},
		{name: "cancelled during the write", cancelAt: "during", want: "write commit undo "},
		{name: "cancelled after the write", cancelAt: "after", want: "write commit undo "},
		{name: "the write fails", writeErr: errors.New("broken pipe"), want: "write "},
		{name: "cancelled after a failed write", writeErr: errors.New("broken pipe"), cancelAt: "after", want: "write "},
	} {
		t.Run(c.name, func(t *testing.T) {
			var x exchanges
			var news ledger
			ctx, e, _ := x.begin(t.Context(), "1", 10)
			e.carry(&news)
			cancelIf := func(moment string) {
				if c.cancelAt == moment {
					x.cancel("1")
					x.cancel("1")
				}
			}
			cancelIf("before")
			x.finish(e, func() error {
				news.entries += "write "
				cancelIf("during")
				return c.writeErr
			})
			cancelIf("after")
			if news.entries != c.want || ctx.Err() == nil || len(x.open) != 0 || x.bytes != 0 {
				t.Errorf("got %q, want %q; %d bytes of %d calls are still counted", news.entries, c.want, x.bytes, len(x.open))
			}
		})
	}
}

func TestNextCallSeesTheCursorsOfTheLastReply(t *testing.T) {
	var x exchanges
	var news ledger
	_, e, _ := x.begin(t.Context(), "1", 1)
	e.carry(&news)
	seen := make(chan string)
	x.finish(e, func() error {
		go func() {
			x.awaitSettled()
			seen <- news.entries
		}()
		return nil
	})
	if entries := <-seen; entries != "commit " {
		t.Errorf("the next call began at %q", entries)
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
