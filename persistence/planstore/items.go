package planstore

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/internal/database"
)

// SaveItems keeps the details of some items, and returns the items as the scheduler takes them.
func (s *Store) SaveItems(ctx context.Context, planID string, items []plan.Item) ([]schedule.FoundItem, error) {
	found := make([]schedule.FoundItem, len(items))
	return found, s.db.Write(ctx, database.Unsynced, func(tx *sql.Tx) error {
		for i, item := range items {
			found[i].Name = item.Name
			if item.Detail == "" {
				continue
			}
			found[i].Detail = fmt.Sprintf("%.12x", sha256.Sum256([]byte(item.Detail)))
			_, err := tx.Exec(`INSERT OR IGNORE INTO plan_details VALUES (?, ?, ?)`, planID, found[i].Detail, item.Detail)
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// Detail is what came with a task's item, or "".
func (s *Store) Detail(ctx context.Context, planID string, task schedule.Task) (string, error) {
	if task.Detail == "" {
		return "", nil
	}
	found, err := database.Query(ctx, s.db, database.One[string],
		`SELECT detail FROM plan_details WHERE plan_id = ? AND key = ?`, planID, task.Detail)
	if len(found) == 0 {
		return "", missing(err)
	}
	return found[0], err
}

// Finders returns the tasks that have finished looking for items.
func (s *Store) Finders(ctx context.Context, planID string) ([]schedule.Task, error) {
	return database.Query(ctx, s.db, taskColumns, `SELECT state FROM plan_tasks
		WHERE plan_id = ? AND status = 'completed' AND state ->> 'finds' ORDER BY position`, planID)
}
