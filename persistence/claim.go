package persistence

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"dshmcp/persistence/internal/database"
)

// listenerLife is how long after the start of a wait its connection may still be waiting.
const listenerLife = 11 * time.Minute

var (
	// ErrTaken means that the cursor has moved since it was read: another wait has the news.
	ErrTaken = errors.New("the news was taken by another wait")
	// ErrOutranked means that the caller has also waited on a newer connection, which should get the first chance.
	ErrOutranked = errors.New("a newer connection may be waiting for the news")
)

// Claim moves one caller's cursor on one subject, before the reply that holds the news is written.
type Claim struct {
	// Telling has no ID if the reply says nothing of this subject.
	Telling Telling
	// Task brings a fresh summary, which is stored too. It is empty for a plan.
	Task Task
	// Stored is the cursor as it was read, and Next what it becomes. Both have only the marks that move.
	Stored, Next Cursor
	// Attempts are those of the marked requests. A request that has been sent again has other news.
	Attempts map[string]int
	// Replaces are the unconfirmed tellings whose news Next takes back or tells again.
	Replaces []string
	// HasUnread is set when reports are left after Next.
	HasUnread bool
	// Yields makes the claim give way to a newer connection.
	Yields bool
}

// TakeNews makes the claim if nothing has moved since its cursor was read. A subject that was pruned is passed over.
func (s *Store) TakeNews(ctx context.Context, claim Claim) error {
	var refusal error
	err := s.db.WriteOften(ctx, func(tx database.Tx) error {
		err := claim.check(tx)
		if errors.Is(err, ErrTaken) || errors.Is(err, ErrOutranked) {
			refusal = err
			return nil
		}
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		}
		if err != nil {
			return err
		}
		return claim.apply(tx)
	})
	return errors.Join(refusal, err)
}

func (c Claim) check(tx database.Tx) error {
	subject, caller := c.Telling.Subject, c.Telling.Caller
	var messageSeq int64
	var outranked bool
	err := tx.QueryRow(`SELECT coalesce((SELECT position FROM news_cursors WHERE subject = ?1 AND caller = ?2), 0),
		EXISTS (SELECT 1 FROM listeners WHERE caller = ?2 AND connection > ?3 AND waited_at > ?4)
		WHERE `+subjectExists,
		subject, caller, c.Telling.Connection, c.Telling.ToldAt-listenerLife.Microseconds(),
	).Scan(&messageSeq, &outranked)
	switch {
	case err != nil:
		return err
	case messageSeq != c.Stored.MessageSeq:
		return ErrTaken
	case outranked && c.Yields:
		return ErrOutranked
	}
	for requestID := range c.Next.Marks {
		if err := c.checkMark(tx, requestID); err != nil {
			return err
		}
	}
	for _, tellingID := range c.Replaces {
		var unconfirmed bool
		err := tx.QueryRow(`SELECT EXISTS (SELECT 1 FROM tellings WHERE subject = ? AND telling_id = ?)`,
			subject, tellingID).Scan(&unconfirmed)
		if err != nil {
			return err
		}
		if !unconfirmed {
			return ErrTaken
		}
	}
	return nil
}

func (c Claim) checkMark(tx database.Tx, requestID string) error {
	var mark Mark
	var attempt int
	err := tx.QueryRow(`SELECT coalesce(told, ''), coalesce(follow_ups, 0), coalesce(done, 0),
		coalesce((SELECT attempt FROM requests WHERE request_id = ?3 AND session_id = ?1), 0)
		FROM (SELECT 1) LEFT JOIN marks ON session_id = ?1 AND caller = ?2 AND request_id = ?3`,
		c.Telling.Subject, c.Telling.Caller, requestID,
	).Scan(&mark.Told, &mark.FollowUps, &mark.Done, &attempt)
	if err == nil && (mark != c.Stored.Marks[requestID] || attempt != c.Attempts[requestID]) {
		return ErrTaken
	}
	return err
}

func (c Claim) apply(tx database.Tx) error {
	subject, caller := c.Telling.Subject, c.Telling.Caller
	closedAt := c.Task.LogSize
	if c.HasUnread {
		closedAt = notClosed
	}
	_, err := tx.Exec(`REPLACE INTO news_cursors VALUES (?, ?, ?, ?)`, subject, caller, c.Next.MessageSeq, closedAt)
	errs := []error{err, saveSummary(tx, c.Task)}
	for requestID, mark := range c.Next.Marks {
		_, err := tx.Exec(`REPLACE INTO marks VALUES (?, ?, ?, ?, ?, ?)`,
			subject, caller, requestID, mark.Told, mark.FollowUps, mark.Done)
		errs = append(errs, err)
	}
	for _, tellingID := range c.Replaces {
		_, err := tx.Exec(`DELETE FROM tellings WHERE subject = ? AND telling_id = ?`, subject, tellingID)
		errs = append(errs, err)
	}
	if c.Telling.ID != "" {
		errs = append(errs, saveTelling(tx, c.Telling))
	}
	return errors.Join(errs...)
}

// Listen notes that a caller is waiting on a connection. An older one that still has
// a wait open may belong to a client that is gone, and then lets this one go first.
func (s *Store) Listen(ctx context.Context, caller string, connection Connection, now time.Time) error {
	return s.db.Exec(ctx, database.Unsynced, `DELETE FROM listeners WHERE waited_at < ?4;
		INSERT INTO listeners VALUES (?1, ?2, ?3)
		ON CONFLICT DO UPDATE SET connection = ?2, waited_at = ?3 WHERE connection <= ?2`,
		caller, connection, now.UnixMicro(), now.Add(-listenerLife).UnixMicro())
}
