package persistence

import (
	"context"
	"strings"

	"dshmcp/persistence/internal/database"
	"dshmcp/persistence/planstore"
)

// A subject is what news is about: a task or a plan, named by its id.

// subjectExists is SQL for whether the subject ?1 is still stored.
const subjectExists = `(EXISTS (SELECT 1 FROM tasks WHERE session_id = ?1)
	OR EXISTS (SELECT 1 FROM plans WHERE plan_id = ?1))`

// IsPlan reports whether a subject, or a caller, is a plan. A plan sends its prompts under its id, and never waits.
func IsPlan(name string) bool { return strings.HasPrefix(name, planstore.IDPrefix) }

// Cursor is how far one caller has been told about one subject.
type Cursor struct {
	// MessageSeq is the last report given or, of a plan, the last of its news.
	MessageSeq int64
	// Marks has an entry for each request that the caller made or asked about. A plan has none.
	Marks map[string]Mark
}

// Mark is what a caller was last told of a request.
type Mark struct {
	// Told names the state; it is empty when nothing worth a wake has been told.
	Told string
	// FollowUps counts the follow-up turns given.
	FollowUps int
	// Done means that the outcome was given and nothing more was expected.
	Done bool
}

// Cursors returns a task's cursors by caller.
func (s *Store) Cursors(ctx context.Context, sessionID string) (map[string]Cursor, error) {
	type row struct {
		caller, requestID string
		messageSeq        int64
		Mark
	}
	rows, err := database.Query(ctx, s.db, func(r *row) []any {
		return []any{&r.caller, &r.messageSeq, &r.requestID, &r.Told, &r.FollowUps, &r.Done}
	},
		`SELECT marks.caller, coalesce(position, 0), request_id, told, follow_ups, done FROM marks
		LEFT JOIN news_cursors ON subject = session_id AND news_cursors.caller = marks.caller
		WHERE session_id = ?`, sessionID)
	cursors := map[string]Cursor{}
	for _, r := range rows {
		if _, known := cursors[r.caller]; !known {
			cursors[r.caller] = Cursor{MessageSeq: r.messageSeq, Marks: map[string]Mark{}}
		}
		cursors[r.caller].Marks[r.requestID] = r.Mark
	}
	return cursors, err
}

// Place is one caller's cursor on one subject, without its marks, and the replies behind it that are unconfirmed.
type Place struct {
	// Follows is false for a caller that has no cursor on the subject.
	Follows  bool
	Position int64
	Tellings []Telling
}

// Place reads in one statement, so that the tellings go with the position.
func (s *Store) Place(ctx context.Context, subject, caller string) (place Place, err error) {
	type row struct {
		position int64
		Telling
	}
	columns := func(r *row) []any {
		return []any{&r.position, &r.ID, &r.Connection, &r.ToldAt, &r.Lost, database.JSON(&r.Previous)}
	}
	rows, err := database.Query(ctx, s.db, columns, `SELECT position, coalesce(telling_id, ''), coalesce(connection, 0),
			coalesce(told_at, 0), coalesce(lost, 0), coalesce(previous, '{}')
		FROM news_cursors LEFT JOIN tellings USING (subject, caller)
		WHERE subject = ? AND caller = ? ORDER BY told_at`, subject, caller)
	for _, r := range rows {
		place.Follows, place.Position = true, r.position
		if r.ID != "" {
			r.Subject, r.Caller = subject, caller
			place.Tellings = append(place.Tellings, r.Telling)
		}
	}
	return place, err
}
