package persistence

import (
	"context"
	"database/sql"

	"dshmcp/persistence/internal/database"
)

// ModelPreference names the model for new tasks, stored as JSON.
const ModelPreference = "model"

// Preference returns a stored value, or an empty string.
func (s *Store) Preference(ctx context.Context, name string) (string, error) {
	values, err := database.Query(ctx, s.db, database.One[string], `SELECT value FROM preferences WHERE name = ?`, name)
	if len(values) == 0 {
		return "", err
	}
	return values[0], nil
}

// SetPreference stores a value; an empty one clears it.
func (s *Store) SetPreference(ctx context.Context, name, value string) error {
	return s.db.Exec(ctx, database.Synced, `REPLACE INTO preferences VALUES (?, ?)`, name, value)
}

// OfferPreference stores a value unless one was ever set or cleared, and reports whether it did.
func (s *Store) OfferPreference(ctx context.Context, name, value string) (stored bool, err error) {
	err = s.db.Write(ctx, database.Synced, func(tx *sql.Tx) error {
		result, err := tx.Exec(`INSERT INTO preferences VALUES (?, ?) ON CONFLICT DO NOTHING`, name, value)
		if err != nil {
			return err
		}
		added, err := result.RowsAffected()
		stored = added > 0
		return err
	})
	return stored, err
}
