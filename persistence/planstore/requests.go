package planstore

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// Request is what a caller asks of a plan's task.
type Request struct {
	Caller, SessionID string
	// Key makes a repeat change nothing. Fingerprint is what a repeat must share with the first.
	Key, Fingerprint string
	// Message is for whoever sends it.
	Message string
	Now     int64
}

// Requested says where a request is stored. With no Number it is not, since no plan would merge its work.
type Requested struct {
	PlanID           string
	Position, Number int
	Replayed         bool
}

// Request stores one, and opens its task again, in one step.
func (s *Store) Request(ctx context.Context, request Request) (stored Requested, err error) {
	var task schedule.Task
	if stored.PlanID, task, err = s.OwnerOf(ctx, request.SessionID); stored.PlanID == "" {
		return stored, err
	}
	stored.Position = task.Position
	held := Hold(stored.PlanID)
	err = s.write(ctx, held, database.Synced, func(tx *sql.Tx) (changed bool, err error) {
		task := held.Plan.Tasks[stored.Position]
		stored.Number, err = request.earlierNumber(tx)
		if stored.Replayed = stored.Number > 0; err != nil || stored.Replayed || !held.Plan.TakesRequests(task) {
			return false, err
		}
		if err := follow(tx, held.ID, request.Caller, pastNews); err != nil {
			return false, err
		}
		task.SessionID = request.SessionID // The plan may not have heard of it yet.
		if err := held.Plan.Request(task, request.Now); err != nil {
			return false, refusal{err}
		}
		stored.Number = task.Requests
		_, err = tx.Exec(`INSERT INTO plan_requests VALUES (?, ?, ?, nullif(?, ''), ?, ?)`,
			held.ID, task.Position, stored.Number, request.Key, request.Fingerprint, request.Message)
		return true, err
	})
	s.Orders.Ring()
	return stored, err
}

func (r Request) earlierNumber(tx *sql.Tx) (number int, err error) {
	var fingerprint string
	err = tx.QueryRow(`SELECT number, fingerprint FROM plan_requests WHERE key = ?`, r.Key).Scan(&number, &fingerprint)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return 0, nil
	case err == nil && fingerprint != r.Fingerprint:
		return 0, refusal{errors.New("idempotencyKey was already used for another request; nothing was sent. Use a new key")}
	}
	return number, err
}

// Messages returns those of all the requests to a task, in order.
func (s *Store) Messages(ctx context.Context, planID string, position int) ([]string, error) {
	return database.Query(ctx, s.db, database.One[string],
		`SELECT message FROM plan_requests WHERE plan_id = ? AND position = ? ORDER BY number`, planID, position)
}

// PromptKey is the idempotency key of a round's own prompt, so that two supervisors or a replay send it once.
func PromptKey(planID string, position, round int) string {
	return fmt.Sprintf("%s/%d/%d", planID, position, round)
}

// RequestKey is that of a caller's request. It is sent again in a later round only if the model never saw it.
func RequestKey(planID string, position, round, number int) string {
	return fmt.Sprintf("%s/%d", PromptKey(planID, position, round), number)
}

// CancelTask ends a session's task, if it is a plan's and has not ended.
func (s *Store) CancelTask(ctx context.Context, sessionID string, now int64) (cancelled bool, err error) {
	planID, task, err := s.OwnerOf(ctx, sessionID)
	if planID == "" || task.Status.Final() {
		return false, err
	}
	return true, s.order(ctx, planID, "", func(p *schedule.Plan) error {
		p.CancelTask(p.Tasks[task.Position], now)
		return nil
	})
}
