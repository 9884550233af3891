package planstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// Submission is a new plan, or an amendment.
type Submission struct {
	// Caller will be told the plan's news.
	Caller string
	Spec   plan.Spec
	// New is the plan to make. It is nil for an amendment of Spec.PlanID.
	New *Record
	// Fingerprint is what a repeat under Spec.IdempotencyKey must share with the first.
	Fingerprint string
	Now         int64
}

// Accepted says that a submission is on disk.
type Accepted struct {
	PlanID string
	schedule.Amended
	// Replayed is set when the key had been seen, so that nothing was changed.
	Replayed bool
}

// Submit stores all of a submission or none of it.
func (s *Store) Submit(ctx context.Context, submission Submission) (accepted Accepted, err error) {
	err = s.db.Write(ctx, database.Synced, func(tx *sql.Tx) error {
		accepted, err = submission.replay(tx)
		if err == nil && !accepted.Replayed {
			accepted, err = submission.apply(tx)
		}
		if err != nil {
			return err
		}
		return follow(tx, accepted.PlanID, submission.Caller, accepted.Replayed)
	})
	if err == nil {
		s.Orders.Ring()
		s.News.Ring()
	}
	return accepted, plainError(err)
}

// follow gives a caller a cursor on a plan. Unless fromStart, the plan's news so far is not told.
func follow(tx *sql.Tx, planID, caller string, fromStart bool) error {
	_, err := tx.Exec(`INSERT OR IGNORE INTO news_cursors (subject, caller, position)
		SELECT plan_id, ?2, iif(?3, 0, max(coalesce(header ->> 'news', 0) - (`+IsOver+`), 0))
		FROM plans WHERE plan_id = ?1`, planID, caller, fromStart)
	return err
}

// Before returns a copy of the plan that a submission would change.
func (s *Store) Before(ctx context.Context, submission Submission) (*schedule.Plan, error) {
	if submission.New != nil {
		return schedule.Load(submission.New.Header, nil, nil), nil
	}
	held := Hold(submission.Spec.PlanID)
	err := s.Update(ctx, held, database.Unsynced, nil)
	return held.Plan, err
}

func (s Submission) replay(tx *sql.Tx) (accepted Accepted, err error) {
	var fingerprint string
	err = tx.QueryRow(`SELECT plan_id, fingerprint, count FROM plan_keys WHERE key = ?`, s.Spec.IdempotencyKey).
		Scan(&accepted.PlanID, &fingerprint, &accepted.Count)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return accepted, nil
	case err == nil && fingerprint != s.Fingerprint:
		err = refusal{fmt.Errorf("idempotencyKey was already used, in %s, for other tasks or rules; use a new key",
			accepted.PlanID)}
	}
	accepted.Replayed = true
	return accepted, err
}

func (s Submission) apply(tx *sql.Tx) (Accepted, error) {
	held := Hold(s.Spec.PlanID)
	if s.New != nil {
		held = Hold(s.New.ID)
		_, err := tx.Exec(`INSERT INTO plans (`+recordColumns+`) VALUES (?, ?, ?, 0, 0, ?)`,
			held.ID, s.Now, database.JSON(&s.New.Terms), database.JSON(&s.New.Header))
		if err != nil {
			return Accepted{}, err
		}
	}
	if err := held.refresh(tx); err != nil {
		return Accepted{}, err
	}
	first := len(held.Plan.Groups)
	amended, err := held.Plan.Amend(s.Spec, s.Now)
	if err != nil {
		return Accepted{}, refusal{err}
	}
	err = errors.Join(s.addSetup(tx, held), s.saveGroups(tx, held, first), held.save(tx))
	if key := s.Spec.IdempotencyKey; key != "" && err == nil {
		_, err = tx.Exec(`INSERT INTO plan_keys VALUES (?, ?, ?, ?)`, key, held.ID, s.Fingerprint, amended.Count)
	}
	return Accepted{PlanID: held.ID, Amended: amended}, err
}

// addSetup gives a plan that has no setup the one of an amendment.
func (s Submission) addSetup(tx *sql.Tx, held *Held) error {
	if s.Spec.Setup == "" || held.Terms.Setup != "" {
		return nil
	}
	held.Terms.Setup = s.Spec.Setup
	_, err := tx.Exec(`UPDATE plans SET terms = ? WHERE plan_id = ?`, database.JSON(&held.Terms), held.ID)
	return err
}

func (s Submission) saveGroups(tx *sql.Tx, held *Held, first int) error {
	saveGroup, err := tx.Prepare(`INSERT INTO plan_groups VALUES (?, ?, ?, ?)`)
	if err != nil {
		return err
	}
	defer func() { _ = saveGroup.Close() }()
	for i, task := range s.Spec.Tasks {
		// The tasks and the group have these, and each task's start would read them all.
		task.Items, task.Needs = nil, nil
		if _, err := saveGroup.Exec(held.ID, first+i, database.JSON(&held.Plan.Groups[first+i]), database.JSON(&task)); err != nil {
			return err
		}
	}
	return nil
}

// Cancel ends every task of a plan that has not ended.
func (s *Store) Cancel(ctx context.Context, planID string, now int64) error {
	err := s.Update(ctx, Hold(planID), database.Synced, func(p *schedule.Plan) { p.Cancel(now) })
	if err == nil {
		s.Orders.Ring()
	}
	return err
}

// MarkDiscarded closes a plan to amendments, unless it has changed since it was read.
func (s *Store) MarkDiscarded(ctx context.Context, read Record, kept schedule.Discarded) error {
	held := Hold(read.ID)
	return s.write(ctx, held, database.Synced, func(*sql.Tx) (changed bool, err error) {
		if held.Revision != read.Revision {
			return false, refusal{errors.New("the plan has just been amended")}
		}
		held.Plan.Discarded = kept
		return true, nil
	})
}

// Delete forgets a plan. Its tasks stay, as ordinary ones.
func (s *Store) Delete(ctx context.Context, planID string) error {
	return s.db.Exec(ctx, database.Synced, `DELETE FROM plans WHERE plan_id = ?`, planID)
}

// SetAside pauses a plan, and takes it from the supervisor until it is resumed or cancelled. It changes
// only the header, since what went wrong may be the loading or the stepping of the plan.
func (s *Store) SetAside(ctx context.Context, planID, reason string) error {
	defer s.News.Ring()
	return s.db.Exec(ctx, database.Synced, `UPDATE plans SET busy = 0, revision = revision + 1,
			header = iif(`+IsOver+`, header, json_set(header,
				'$.status', 'waiting', '$.pause', ?2, '$.news', coalesce(header ->> 'news', 0) + 1))
		WHERE plan_id = ?1`, planID, reason)
}
