package planstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"dshmcp/internal/dsh/prices"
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
	// Prices are the submitter's own.
	Prices prices.Table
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
		return follow(tx, accepted.PlanID, submission.Caller, allNews)
	})
	if err == nil {
		s.Orders.Ring()
		s.News.Ring()
	}
	return accepted, plainError(err)
}

// These say where a new cursor on a plan starts.
const (
	allNews  = `0`
	pastNews = `coalesce(header ->> 'news', 0)`
)

// follow gives a caller a cursor on a plan, unless it has one.
func follow(tx *sql.Tx, planID, caller, start string) error {
	_, err := tx.Exec(`INSERT OR IGNORE INTO news_cursors (subject, caller, position)
		SELECT plan_id, ?2, `+start+` FROM plans WHERE plan_id = ?1`, planID, caller)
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
	if err := follow(tx, held.ID, s.Caller, pastNews); err != nil {
		return Accepted{}, err
	}
	first := len(held.Plan.Groups)
	amended, err := held.Plan.Amend(s.Spec, s.Now)
	if err != nil {
		return Accepted{}, refusal{err}
	}
	err = errors.Join(s.amendTerms(tx, held), s.saveGroups(tx, held, first), held.save(tx))
	if key := s.Spec.IdempotencyKey; key != "" && err == nil {
		_, err = tx.Exec(`INSERT INTO plan_keys VALUES (?, ?, ?, ?)`, key, held.ID, s.Fingerprint, amended.Count)
	}
	return Accepted{PlanID: held.ID, Amended: amended}, err
}

func (s Submission) amendTerms(tx *sql.Tx, held *Held) error {
	terms := &held.Terms
	terms.Rules, terms.Prices = terms.Amended(s.Spec.Rules), s.Prices
	_, err := tx.Exec(`UPDATE plans SET terms = ? WHERE plan_id = ?`, database.JSON(terms), held.ID)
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

// order makes a client's change to a plan, and tells the supervisor. A caller, if one is given, will be told its news.
func (s *Store) order(ctx context.Context, planID, caller string, change func(*schedule.Plan) error) error {
	held := Hold(planID)
	defer s.Orders.Ring()
	return s.write(ctx, held, database.Synced, func(tx *sql.Tx) (changed bool, err error) {
		if caller != "" {
			if err := follow(tx, planID, caller, pastNews); err != nil {
				return false, err
			}
		}
		if err := change(held.Plan); err != nil {
			return false, refusal{err}
		}
		return true, nil
	})
}

// Cancel ends every task of a plan that has not ended.
func (s *Store) Cancel(ctx context.Context, planID string, now int64) error {
	return s.order(ctx, planID, "", func(p *schedule.Plan) error {
		p.Cancel(now)
		return nil
	})
}

// Sync opens a plan again on another start.
func (s *Store) Sync(ctx context.Context, planID, caller string, onto schedule.Rebuilding, now int64) error {
	return s.order(ctx, planID, caller, func(p *schedule.Plan) error { return p.Sync(onto, now) })
}

// CheckJoined asks for the plan's check on a commit. With a caller, its verdict will be news.
func (s *Store) CheckJoined(ctx context.Context, planID, caller string, joining schedule.Joining, now int64) error {
	joining.Awaited = caller != ""
	return s.order(ctx, planID, caller, func(p *schedule.Plan) error {
		p.CheckJoined(joining, now)
		return nil
	})
}

// ForgetJoined calls that check off, or drops its verdict.
func (s *Store) ForgetJoined(ctx context.Context, planID string, now int64) error {
	return s.order(ctx, planID, "", func(p *schedule.Plan) error {
		p.ForgetJoined(now)
		return nil
	})
}

// ErrChanged means that a plan is no longer as it was read.
var ErrChanged = errors.New("the plan has just changed; try again")

// MarkDiscarded closes a plan to amendments, unless it has changed since it was read.
func (s *Store) MarkDiscarded(ctx context.Context, read Record, kept schedule.Discarded) error {
	held := Hold(read.ID)
	return s.write(ctx, held, database.Synced, func(*sql.Tx) (changed bool, err error) {
		if held.Revision != read.Revision {
			return false, refusal{ErrChanged}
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
