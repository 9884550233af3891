// Package persistence keeps tasks, requests, cursors and preferences in one
// SQLite file that every dshmcp process shares, and reads the report mailboxes.
package persistence

import (
	"context"

	"dshmcp/persistence/database"
)

// Store opens its database at first use, and again after a failure, so that a
// server starts at once and outlives a fault that the user then mends.
type Store struct {
	dir string
	db  *database.DB
}

// New returns the store in a state folder.
func New(stateDir string) *Store { return &Store{dir: stateDir, db: database.New(stateDir)} }

// DB is the database, for the packages of dshmcp that keep tables of their own in it.
func (s *Store) DB() *database.DB { return s.db }

// Path is the database file.
func (s *Store) Path() string { return s.db.Path() }

// Close releases the database for good.
func (s *Store) Close() error { return s.db.Close() }

// Check reads the whole database and reports any damage.
func (s *Store) Check(ctx context.Context) error { return s.db.Check(ctx) }
