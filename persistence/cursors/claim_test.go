package cursors

import (
	"fmt"
	"testing"

	"dshmcp/persistence"
)

// BenchmarkTake is what a claim adds to the time from a task's end to its reply.
func BenchmarkTake(b *testing.B) {
	store := persistence.New(b.TempDir())
	defer store.Close()
	task := persistence.Task{SessionID: "task"}
	if _, err := store.BeginAttempt(b.Context(), "caller", task, persistence.Request{ID: "request"}); err != nil {
		b.Fatal(err)
	}
	cursorAt := func(seq int) persistence.Cursor {
		return persistence.Cursor{MessageSeq: int64(seq), Marks: map[string]persistence.Mark{"request": {FollowUps: seq}}}
	}
	for seq := 0; b.Loop(); seq++ {
		err := Take(b.Context(), store.DB(), Claim{
			Telling: Telling{ID: fmt.Sprint(seq), SessionID: "task", Caller: "caller"},
			Task:    task, Stored: cursorAt(seq), Next: cursorAt(seq + 1), Attempts: map[string]int{"request": 1},
		})
		if err != nil {
			b.Fatal(err)
		}
	}
}
