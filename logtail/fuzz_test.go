package logtail

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

// FuzzFrames checks that where a log was cut never changes what is read from it.
func FuzzFrames(f *testing.F) {
	lines := fixture(f, "v4.jsonl")[:4]
	f.Add(compressed.join(lines...), uint(100), true)
	f.Add(plain.join(lines...), uint(100), false)
	f.Add(bomb([]byte{0, 0x58}, 2), uint(7), true)
	f.Add([]byte("{}0"), uint(2), false)
	f.Fuzz(func(t *testing.T, log []byte, cut uint, isCompressed bool) {
		start := Cursor{Path: plain.suffix}
		if isCompressed {
			start.Path = compressed.suffix
		}
		whole, parts := Batch{Cursor: start}, Batch{Cursor: start}
		wholeErr := whole.consume(log, Full)
		partsErr := parts.consume(log[:cut%uint(len(log)+1)], Full)
		if partsErr == nil {
			partsErr = parts.consume(log[parts.Cursor.Offset:], Full)
		}
		// A plain line that was whole at the cut may turn out to have rubbish after it.
		if whole.More || !isCompressed && whole.Cursor.Offset < int64(len(log)) {
			return
		}
		if (wholeErr == nil) != (partsErr == nil) || !reflect.DeepEqual(whole.Events, parts.Events) {
			t.Fatalf("whole: %v\n%s\nin two parts: %v\n%s", wholeErr, describe(whole.Events), partsErr, describe(parts.Events))
		}
	})
}

// FuzzEvents checks that no row panics, and that no event shares memory with its row.
func FuzzEvents(f *testing.F) {
	for version := range NewestFormat + 1 {
		f.Add([]byte(strings.Join(fixture(f, fmt.Sprintf("v%d.jsonl", version))[1:], "")))
	}
	f.Fuzz(func(t *testing.T, lines []byte) {
		state := rowState{Header: &Header{SeedLength: 3}}
		buffer := append([]byte{}, lines...)
		events, _ := state.appendRows(nil, buffer, Full)
		before := describe(events)
		clear(buffer)
		if after := describe(events); after != before {
			t.Fatalf("the events changed with the buffer:\n%s\n%s", before, after)
		}
		metered(events)
	})
}
