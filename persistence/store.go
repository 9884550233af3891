// Package persistence holds all of dshmcp's SQL, as operations named for what they do. Tasks, requests, cursors and
// plans are in one SQLite file that every dshmcp process shares. It also reads the report mailboxes.
package persistence

import (
	"context"

	"dshmcp/persistence/internal/database"
	"dshmcp/persistence/planstore"
)

// Store opens its database at first use, and again after a failure, so that a
// server starts at once and outlives a fault that the user then mends.
type Store struct {
	dir   string
	db    *database.DB
	plans *planstore.Store
}

// New returns the store in a state folder.
func New(stateDir string) *Store {
	db := database.New(stateDir)
	return &Store{dir: stateDir, db: db, plans: planstore.New(db)}
}

// Plans is the part of the store that holds plans.
func (s *Store) Plans() *planstore.Store { return s.plans }

// Path is the database file.
func (s *Store) Path() string { return s.db.Path() }

// BackupDir is where a conversion keeps the files that it has replaced.
func (s *Store) BackupDir() string { return s.db.BackupPath("files") }

// Backups are the copies of the database that were made before its conversions, and BackupDir if that exists.
func (s *Store) Backups() []string { return s.db.Backups() }

// Close releases the database for good.
func (s *Store) Close() error { return s.db.Close() }

// Check reads the whole database and reports any damage.
func (s *Store) Check(ctx context.Context) error { return s.db.Check(ctx) }
