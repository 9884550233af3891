// Package persistence keeps tasks, requests, cursors and preferences in one
// SQLite file that every dshmcp process shares, and reads the report mailboxes.
package persistence

import (
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

//go:embed schema.sql
var firstSchema string

// migrations[n] takes the schema from version n to n+1.
var migrations = []string{firstSchema}

const (
	busyTimeout = 10 * time.Second
	readers     = 2
)

// Store opens its database at first use, and again after a failure, so that a
// server starts at once and outlives a fault that the user then mends.
type Store struct {
	dir string

	// reading has a slot for each reader.
	reading chan struct{}

	mu     sync.Mutex
	pools  *pools
	closed bool
}

// pools has one writer, since SQLite takes one at a time, and readers that it never holds up.
type pools struct{ writer, readers *pool }

func (p *pools) close() error { return errors.Join(p.readers.Close(), p.writer.Close()) }

// New returns the store in a state folder.
func New(stateDir string) *Store { return &Store{dir: stateDir, reading: make(chan struct{}, readers)} }

// Path is the database file.
func (s *Store) Path() string { return filepath.Join(s.dir, "state.db") }

// Close releases the database for good.
func (s *Store) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	if s.pools == nil {
		return nil
	}
	return s.pools.close()
}

func (s *Store) open() (*pools, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, errors.New("dshmcp is shutting down")
	}
	if s.pools != nil {
		return s.pools, nil
	}
	if err := os.MkdirAll(s.dir, 0o700); err != nil {
		return nil, err
	}
	// SQLite would create the file readable by all; its side files copy this mode.
	if file, err := os.OpenFile(s.Path(), os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	opened := &pools{writer: s.pool(1, "&_txlock=immediate"), readers: s.pool(readers, "")}
	err := migrate(opened.writer.DB)
	// Switching a new file to WAL does not wait for the busy timeout.
	for deadline := time.Now().Add(busyTimeout); resultCode(err) == sqlite3.SQLITE_BUSY && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		err = migrate(opened.writer.DB)
	}
	if err != nil {
		return nil, errors.Join(err, opened.close())
	}
	s.pools = opened
	return s.pools, nil
}

func (s *Store) pool(connections int, options string) *pool {
	location := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(s.Path()), "/"),
		RawQuery: fmt.Sprintf("_pragma=busy_timeout(%d)&_pragma=foreign_keys(1)%s", busyTimeout.Milliseconds(), options),
	}
	db, _ := sql.Open("sqlite", location.String()) // fails only for an unknown driver
	db.SetMaxOpenConns(connections)
	return &pool{DB: db}
}

func migrate(db *sql.DB) error {
	if version, err := schemaVersion(db); err != nil || version == len(migrations) {
		return err
	}
	if _, err := db.Exec("PRAGMA journal_mode=WAL"); err != nil {
		return err
	}
	tx, err := db.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	version, err := schemaVersion(tx)
	if err != nil {
		return err
	}
	script := strings.Join(migrations[version:], "\n") + fmt.Sprintf("\nPRAGMA user_version=%d", len(migrations))
	if _, err := tx.Exec(script); err != nil {
		return err
	}
	return tx.Commit()
}

func schemaVersion(db interface {
	QueryRow(string, ...any) *sql.Row
},
) (version int, err error) {
	err = db.QueryRow("PRAGMA user_version").Scan(&version)
	if version < 0 || version > len(migrations) {
		err = fmt.Errorf("it has schema version %d, newer than this dshmcp's %d, and was left as it is; upgrade dshmcp", version, len(migrations))
	}
	return version, err
}

func resultCode(err error) int {
	var failure *sqlite.Error
	if errors.As(err, &failure) {
		return failure.Code() & 0xff
	}
	return 0
}

// explain names the database and the mend.
func (s *Store) explain(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	mend := ""
	switch resultCode(err) {
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		mend = "; it is damaged and was left as it is. Restore it, or move it aside to start an empty task list (DSH's conversations are not in it)"
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		mend = "; the disk may be full. Free some space and try again"
	}
	return fmt.Errorf("database %s: %w%s", s.Path(), err, mend)
}

// Check reads the whole database and reports any damage.
func (s *Store) Check(ctx context.Context) error {
	problems, err := query(ctx, s, func(problem *string) []any { return []any{problem} }, "PRAGMA quick_check(1)")
	if err == nil && problems[0] != "ok" {
		err = s.explain(fmt.Errorf("it is damaged: %s", problems[0]))
	}
	return err
}
