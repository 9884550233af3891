package persistence

import "context"

// ModelPreference names the model for new tasks, stored as JSON.
const ModelPreference = "model"

// Preference returns a stored value, or an empty string.
func (s *Store) Preference(ctx context.Context, name string) (string, error) {
	values, err := query(ctx, s, func(value *string) []any { return []any{value} }, `SELECT value FROM preferences WHERE name = ?`, name)
	if len(values) == 0 {
		return "", err
	}
	return values[0], nil
}

// SetPreference stores a value; an empty one clears it.
func (s *Store) SetPreference(ctx context.Context, name, value string) error {
	return s.exec(ctx, synced, `REPLACE INTO preferences VALUES (?, ?)`, name, value)
}
