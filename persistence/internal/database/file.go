package database

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
)

func (db *DB) journalPath() string { return db.path + "-wal" }
func (db *DB) indexPath() string   { return db.path + "-shm" }

// isFile reports whether a path still names a file that was seen there.
func isFile(path string, seen os.FileInfo) bool {
	current, err := os.Stat(path)
	return err == nil && seen != nil && os.SameFile(current, seen)
}

func missing(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// prepareFile lets go of a database that was moved or replaced, and makes sure that there is one to open.
func (db *DB) prepareFile() error {
	if err := os.MkdirAll(filepath.Dir(db.path), 0o700); err != nil {
		return err
	}
	if db.sideFilesAreStale() {
		// The lock keeps a second process from removing those of the database that the first goes on to open.
		lock := flock.New(db.path + ".lock")
		if err := lock.Lock(); err != nil {
			return err
		}
		defer func() { _ = lock.Close() }()
		if db.sideFilesAreStale() {
			_ = os.Remove(db.journalPath())
			_ = os.Remove(db.indexPath())
		}
	}
	_ = db.release()
	// SQLite would create the file readable by all; its side files copy this mode.
	file, err := os.OpenFile(db.path, os.O_CREATE|os.O_EXCL, 0o600)
	if err == nil {
		_ = file.Close()
	}
	return nil
}

// sideFilesAreStale reports whether SQLite's side files belong to a database that is no
// longer at the path. SQLite would read their pages into the new one.
func (db *DB) sideFilesAreStale() bool {
	if db.pools != nil && isFile(db.journalPath(), db.pools.journal) {
		return true
	}
	return !missing(db.indexPath()) && missing(db.path)
}
