package database

// Summary is persistence.Summary, for the packages that store one inside a transaction of their own.
type Summary struct {
	LogPath  string
	LogSize  int64
	Status   string
	Model    string
	Tokens   int64
	ActiveAt int64
}

// Save stores a task's summary, unless the task has had a request since the one at lastBaseline.
func (s Summary) Save(tx Tx, sessionID string, lastBaseline int64) error {
	_, err := tx.Exec(`UPDATE tasks SET log_path = ?, log_size = ?, status = ?, model = ?, tokens = ?, active_at = ?
		WHERE session_id = ? AND last_baseline = ?`,
		s.LogPath, s.LogSize, s.Status, s.Model, s.Tokens, s.ActiveAt, sessionID, lastBaseline)
	return err
}
