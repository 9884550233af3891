package persistence

import (
	"fmt"
	"testing"
)

// BenchmarkTakeNews is what a claim adds to the time from a task's end to its reply.
func BenchmarkTakeNews(b *testing.B) {
	store := New(b.TempDir())
	defer store.Close()
	task := Task{SessionID: "task"}
	if _, err := store.BeginAttempt(b.Context(), "caller", task, Request{ID: "request"}); err != nil {
		b.Fatal(err)
	}
	cursorAt := func(seq int) Cursor {
		return Cursor{MessageSeq: int64(seq), Marks: map[string]Mark{"request": {FollowUps: seq}}}
	}
	for seq := 0; b.Loop(); seq++ {
		err := store.TakeNews(b.Context(), Claim{
			Telling: Telling{ID: fmt.Sprint(seq), Subject: "task", Caller: "caller"},
			Task:    task, Stored: cursorAt(seq), Next: cursorAt(seq + 1), Attempts: map[string]int{"request": 1},
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}
