package database

import (
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// To change what is stored, add a file to migrations, and never edit one that has been released. Each runs once,
// in the order of the names. The schema version is their number, so an older dshmcp refuses what a newer has written.
//
//go:embed migrations/*.sql
var embedded embed.FS

// firstMigration made the tables of version 1, which had no record of it.
const firstMigration = "001-tasks.sql"

// backupMark joins the database's path and the name of a backup, such as the version that it was made for.
const backupMark = ".backup-"

type querier interface {
	Query(string, ...any) (*sql.Rows, error)
	QueryRow(string, ...any) *sql.Row
}

// migration is the bringing of one database up to date.
type migration struct {
	path  string
	pools *pools
	// scripts has a folder "migrations".
	scripts fs.FS
}

// runWhenFree tries again by itself, because switching a new file to WAL ignores the busy timeout.
func (m migration) runWhenFree() error {
	deadline := time.Now().Add(busyTimeout)
	for {
		err := m.run()
		if resultCode(err) != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// run makes all the changes that are due in one transaction, or none.
func (m migration) run() error {
	writer := m.pools.writer
	due, err := m.due(writer)
	if err != nil || len(due) == 0 {
		return err
	}
	if _, err := writer.Exec("PRAGMA journal_mode=WAL"); err != nil {
		return err
	}
	tx, err := writer.Begin()
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()

	// Another process may have been quicker.
	due, err = m.due(tx)
	if err != nil || len(due) == 0 {
		return err
	}
	if isNew := due[0] == firstMigration; !isNew {
		if err := m.backUp(); err != nil {
			return fmt.Errorf("it was not converted, since no backup could be made: %w", err)
		}
	}
	for _, name := range due {
		if err := m.apply(tx, name); err != nil {
			return fmt.Errorf("it was left as it is, since the conversion %s failed: %w", name, err)
		}
	}
	if _, err := tx.Exec(fmt.Sprintf("PRAGMA user_version=%d", m.version())); err != nil {
		return err
	}
	return tx.Commit()
}

func (m migration) names() (names []string) {
	files, _ := fs.Glob(m.scripts, "migrations/*.sql") // the pattern is valid
	for _, file := range files {
		names = append(names, path.Base(file))
	}
	return names
}

func (m migration) version() int { return len(m.names()) }

// due names the scripts that the database has yet to run.
func (m migration) due(db querier) ([]string, error) {
	var version int
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return nil, err
	}
	switch {
	case version < 0 || version > m.version():
		return nil, fmt.Errorf("it has schema version %d, newer than this dshmcp's %d, and was left as it is; "+
			"upgrade dshmcp", version, m.version())
	case version == m.version():
		return nil, nil
	case version == 0:
		return m.names(), nil
	}
	done, err := recordedNames(db)
	isDone := func(name string) bool { return name == firstMigration || slices.Contains(done, name) }
	return slices.DeleteFunc(m.names(), isDone), err
}

func recordedNames(db querier) (names []string, err error) {
	var hasRecord bool
	err = db.QueryRow("SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'additions')").Scan(&hasRecord)
	if err != nil || !hasRecord {
		return nil, err
	}
	rows, err := db.Query("SELECT name FROM additions")
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		var name string
		if err := rows.Scan(&name); err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, rows.Err()
}

func (m migration) apply(tx *sql.Tx, name string) error {
	script, err := fs.ReadFile(m.scripts, path.Join("migrations", name))
	if err != nil {
		return err
	}
	if _, err := tx.Exec(string(script)); err != nil {
		return err
	}
	_, err = tx.Exec(`CREATE TABLE IF NOT EXISTS additions (name TEXT PRIMARY KEY);
		INSERT INTO additions VALUES (?)`, name)
	return err
}

// backUp copies the database through a reader, while the writer's transaction keeps every other process from changing it.
func (m migration) backUp() error {
	backup := fmt.Sprint(m.path, backupMark, "before-v", m.version())
	// SQLite would create the file readable by all.
	draft, err := os.OpenFile(backup+".tmp", os.O_CREATE|os.O_TRUNC|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(draft.Name()) }()
	_, err = m.pools.readers.Exec("VACUUM INTO ?", draft.Name())
	if err := errors.Join(err, draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), backup)
}

// BackupPath names a backup that Backups will list.
func (db *DB) BackupPath(name string) string { return db.path + backupMark + name }

// Backups returns the copies that were made before conversions.
func (db *DB) Backups() []string {
	dir, name := filepath.Split(db.path)
	backups, _ := fs.Glob(os.DirFS(dir), name+backupMark+"*") // the pattern is valid
	for i, backup := range backups {
		backups[i] = filepath.Join(dir, backup)
	}
	return backups
}

// SchemaVersion is that of the databases which this dshmcp writes.
func SchemaVersion() int { return migration{scripts: embedded}.version() }
