package checkout

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
)

// Encode gives the text that is stored for a Worktree, a State or a Measurement.
func Encode(value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // only for a type that JSON cannot hold
	}
	return string(text)
}

// DecodeWorktree reads a task's worktree column. It returns nil only for a task that has none.
func DecodeWorktree(column string) (*Worktree, error) {
	return decode(column, "worktree", func(w *Worktree) bool {
		return filepath.IsAbs(w.Path) && filepath.IsAbs(w.Dir) && filepath.IsAbs(w.RepositoryRoot) &&
			filepath.Base(filepath.Dir(w.GitDir)) == "worktrees" && w.BaseCommit != ""
	})
}

// DecodeState reads the column with the state that a request began in. It returns nil when that is empty.
func DecodeState(column string) (*State, error) {
	return decode(column, "starting state", func(s *State) bool { return s.Tree != "" || s.Failure != "" })
}

// DecodeMeasurement reads the column with a request's changes. It returns nil when they are yet to be measured.
func DecodeMeasurement(column string) (*Measurement, error) {
	return decode(column, "changes", func(*Measurement) bool { return true })
}

func decode[T any](column, what string, complete func(*T) bool) (*T, error) {
	if column == "" {
		return nil, nil
	}
	value := new(T)
	err := json.Unmarshal([]byte(column), value)
	if err == nil && !complete(value) {
		err = errors.New("parts are missing")
	}
	if err != nil {
		return nil, fmt.Errorf("the record of the task's %s in state.db is damaged: %w", what, err)
	}
	return value, nil
}
