// Package database opens the one SQLite file that every dshmcp process of a home shares.
package database

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

const (
	busyTimeout = 10 * time.Second
	readers     = 2
)

// DB opens its file at first use, so that a server starts at once. It opens the
// file again after damage or a replacement, so that a server outlives the mend.
type DB struct {
	path string
	// scripts holds the migrations.
	scripts fs.FS
	// reading has a slot for each reader.
	reading chan struct{}

	mu     sync.Mutex
	pools  *pools
	closed bool
}

// pools has one writer, since SQLite takes one at a time, and readers that it never holds up.
type pools struct {
	writer, readers *pool
	// file and journal are the database and its write-ahead log as they were opened.
	file, journal os.FileInfo
}

func (p *pools) close() error { return errors.Join(p.readers.Close(), p.writer.Close()) }

// New returns the database of a state folder.
func New(stateDir string) *DB {
	return &DB{path: filepath.Join(stateDir, "state.db"), scripts: embedded, reading: make(chan struct{}, readers)}
}

// Path is the database file.
func (db *DB) Path() string { return db.path }

// Exists reports whether there is a file, without making one. Where there is none, there are no rows.
func (db *DB) Exists() bool { return !missing(db.path) }

// Close releases the database for good.
func (db *DB) Close() error {
	db.mu.Lock()
	defer db.mu.Unlock()
	db.closed = true
	return db.release()
}

// release needs db.mu.
func (db *DB) release() error {
	opened := db.pools
	if opened == nil {
		return nil
	}
	db.pools = nil
	return opened.close()
}

func (db *DB) open() (*pools, error) {
	db.mu.Lock()
	defer db.mu.Unlock()
	if db.closed {
		return nil, errors.New("dshmcp is shutting down")
	}
	if db.pools != nil && isFile(db.path, db.pools.file) {
		return db.pools, nil
	}
	if err := db.prepareFile(); err != nil {
		return nil, err
	}
	opened := &pools{writer: db.pool(1, "&_txlock=immediate"), readers: db.pool(readers, "")}
	opened.file, _ = os.Stat(db.path)
	if err := (migration{db.path, opened, db.scripts}).runWhenFree(); err != nil {
		return nil, errors.Join(err, opened.close())
	}
	opened.journal, _ = os.Stat(db.journalPath())
	db.pools = opened
	return opened, nil
}

// cacheKiB is small because each connection has a cache of its own, and the system already caches the file for all.
const cacheKiB = 256

func (db *DB) pool(connections int, options string) *pool {
	location := url.URL{
		Scheme: "file",
		Path:   "/" + strings.TrimPrefix(filepath.ToSlash(db.path), "/"),
		RawQuery: fmt.Sprintf("_pragma=busy_timeout(%d)&_pragma=foreign_keys(1)&_pragma=cache_size(-%d)%s",
			busyTimeout.Milliseconds(), cacheKiB, options),
	}
	opened, _ := sql.Open("sqlite", location.String()) // fails only for an unknown driver
	opened.SetMaxOpenConns(connections)
	return &pool{DB: opened}
}

func resultCode(err error) int {
	var failure *sqlite.Error
	if errors.As(err, &failure) {
		return failure.Code() & 0xff
	}
	return 0
}

// fail names the database and the mend. A damaged file is let go of, so that a restored copy is read afresh.
func (db *DB) fail(err error) error {
	if err == nil || errors.Is(err, context.Canceled) {
		return err
	}
	mend := ""
	switch resultCode(err) {
	case sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT:
		mend = "; it is damaged and was left as it is. Restore it, or move it aside to start an empty task list " +
			"(DSH's conversations are not in it)"
		db.mu.Lock()
		defer db.mu.Unlock()
		_ = db.release()
	case sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR:
		mend = "; the disk may be full. Free some space and try again"
	case sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_READONLY:
		mend = "; it or its folder may be read-only, or another user's. Even reading it needs the right to write there"
	}
	return fmt.Errorf("database %s: %w%s", db.path, err, mend)
}

// Check reads the whole database and reports any damage.
func (db *DB) Check(ctx context.Context) error {
	problems, err := Query(ctx, db, One[string], "PRAGMA quick_check(1)")
	if err == nil && problems[0] != "ok" {
		err = db.fail(fmt.Errorf("it is damaged: %s", problems[0]))
	}
	return err
}
