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

const busyTimeout = 10 * time.Second

// Store opens its database at first use, and again after a failure, so that a
// server starts at once and outlives a fault that the user then mends.
type Store struct {
	dir string

	mu     sync.Mutex
	pools  *pools
	closed bool
}

// pools has one writer, since SQLite takes one at a time, and readers that it never holds up.
type pools struct{ writer, readers *sql.DB }

// New returns the store in a state folder.
func New(stateDir string) *Store { return &Store{dir: stateDir} }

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
	return errors.Join(s.pools.readers.Close(), s.pools.writer.Close())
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
	writer, readers := s.pool(1, "&_txlock=immediate"), s.pool(2, "")
	err := migrate(writer)
	// Switching a new file to WAL does not wait for the busy timeout.
	for deadline := time.Now().Add(busyTimeout); resultCode(err) == sqlite3.SQLITE_BUSY && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
		err = migrate(writer)
	}
	if err != nil {
		return nil, errors.Join(err, readers.Close(), writer.Close())
	}
	s.pools = &pools{writer: writer, readers: readers}
	return s.pools, nil
}

func (s *Store) pool(connections int, options string) *sql.DB {
	location := url.URL{
		Scheme:   "file",
		Path:     "/" + strings.TrimPrefix(filepath.ToSlash(s.Path()), "/"),
		RawQuery: fmt.Sprintf("_pragma=busy_timeout(%d)&_pragma=foreign_keys(1)%s", busyTimeout.Milliseconds(), options),
	}
	db, _ := sql.Open("sqlite", location.String()) // fails only for an unknown driver
	db.SetMaxOpenConns(connections)
	return db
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

// query scans each row into the fields that columns points to.
func query[T any](ctx context.Context, s *Store, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	pools, err := s.open()
	if err != nil {
		return nil, s.explain(err)
	}
	// The driver starts a goroutine for each statement that can be cancelled; ours are short.
	rows, err := pools.readers.QueryContext(context.WithoutCancel(ctx), statement, args...)
	if err != nil {
		return nil, s.explain(err)
	}
	defer func() { _ = rows.Close() }()
	var results []T
	var row, zero T
	targets := columns(&row)
	for rows.Next() {
		row = zero
		if err := rows.Scan(targets...); err != nil {
			return nil, s.explain(err)
		}
		results = append(results, row)
	}
	return results, s.explain(rows.Err())
}

// durability says what a commit must survive. Any commit survives kill -9.
type durability string

const (
	// synced survives power loss, for rows whose loss could run a prompt twice.
	synced durability = "FULL"
	// unsynced is for rows whose loss only repeats some news or some work.
	unsynced durability = "NORMAL"
)

func (s *Store) write(ctx context.Context, level durability, change func(*sql.Tx) error) error {
	pools, err := s.open()
	if err != nil {
		return s.explain(err)
	}
	conn, err := pools.writer.Conn(ctx)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = conn.Close() }()
	ctx = context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(ctx, "PRAGMA synchronous="+string(level)); err != nil {
		return s.explain(err)
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

func (s *Store) exec(ctx context.Context, level durability, statement string, args ...any) error {
	return s.write(ctx, level, func(tx *sql.Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	})
}
