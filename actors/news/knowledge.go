package news

import (
	"maps"
	"slices"
	"strings"
	"time"

	"dshmcp/actors/status"
	"dshmcp/persistence"
)

// confirmPatience is how long an older connection that is still in use has to show that its reply arrived.
const confirmPatience = 30 * time.Second

// Listener is a caller on one connection.
type Listener struct {
	Caller     string
	Connection persistence.Connection
}

// knowledge is what a listener is taken to know of one task.
type knowledge struct {
	// stored counts every reply, and known leaves out the lost ones.
	stored, known persistence.Cursor
	lost          []persistence.Telling
	// doubtUntil is when the next reply that is still in doubt will count as lost, or zero.
	doubtUntil time.Time
}

func (l Listener) knowledgeOf(task *Task, now time.Time) knowledge {
	stored := task.Cursors[l.Caller]
	k := knowledge{stored: stored, known: stored}
	// Going backwards leaves the cursor as it was before the oldest lost reply.
	for _, telling := range slices.Backward(task.Tellings) {
		if telling.Caller != l.Caller || !telling.Lost && telling.Connection >= l.Connection {
			continue
		}
		lostAt := time.UnixMicro(telling.ToldAt).Add(confirmPatience)
		reconnectedSince := telling.ToldAt < int64(l.Connection)
		if !telling.Lost && !reconnectedSince && now.Before(lostAt) {
			k.doubtUntil = lostAt
			continue
		}
		k.lost = append(k.lost, telling)
		marks := map[string]persistence.Mark{}
		maps.Copy(marks, k.known.Marks)
		maps.Copy(marks, telling.Previous.Marks)
		k.known = persistence.Cursor{MessageSeq: min(k.known.MessageSeq, telling.Previous.MessageSeq), Marks: marks}
	}
	return k
}

// WasShown reports whether the last that the listener heard of a task included this question or approval.
func (l Listener) WasShown(task *Task, wait status.Ask, now time.Time) bool {
	for _, mark := range l.knowledgeOf(task, now).known.Marks {
		if strings.Contains(mark.Told, waitName(wait)) {
			return true
		}
	}
	return false
}
