package database

import (
	"database/sql"
	"embed"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// schemaVersion stays as it is for as long as a released dshmcp can share the file, since those refuse a higher one.
const schemaVersion = 1

//go:embed schema.sql
var schema string

// additions are run once each, in the order of their names, and counted in a table of their own.
// One may add a table, or a column to requests or tasks. A column on marks or cursors would
// break the released servers that people keep open across an upgrade. Never edit a released one.
//
//go:embed additions/*.sql
var additions embed.FS

type querier interface {
	Query(string, ...any) (*sql.Rows, error)
	QueryRow(string, ...any) *sql.Row
}

// migrateWhenFree tries again by itself, because switching a new file to WAL ignores the busy timeout.
func migrateWhenFree(db *sql.DB) error {
	deadline := time.Now().Add(busyTimeout)
	for {
		err := migrate(db)
		if resultCode(err) != sqlite3.SQLITE_BUSY || time.Now().After(deadline) {
			return err
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func migrate(db *sql.DB) error {
	scripts, err := dueScripts(db)
	if err != nil || len(scripts) == 0 {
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
	// Another process may have run some since the first look.
	scripts, err = dueScripts(tx)
	if err != nil {
		return err
	}
	for _, script := range scripts {
		if _, err := tx.Exec(script); err != nil {
			return err
		}
	}
	return tx.Commit()
}

// dueScripts returns the SQL that the database has yet to run.
func dueScripts(db querier) (scripts []string, err error) {
	var version int
	if err := db.QueryRow("PRAGMA user_version").Scan(&version); err != nil {
		return nil, err
	}
	if version < 0 || version > schemaVersion {
		return nil, fmt.Errorf("it has schema version %d, newer than this dshmcp's %d, and was left as it is; "+
			"upgrade dshmcp", version, schemaVersion)
	}
	if version == 0 {
		scripts = append(scripts, fmt.Sprintf("%s\nPRAGMA user_version=%d", schema, schemaVersion))
	}
	added, err := addedNames(db)
	if err != nil {
		return nil, err
	}
	files, _ := fs.Glob(additions, "additions/*.sql") // the pattern is valid
	for _, file := range files {
		name := path.Base(file)
		if slices.Contains(added, name) {
			continue
		}
		script, _ := additions.ReadFile(file) // it is embedded
		scripts = append(scripts, string(script), fmt.Sprintf(
			"CREATE TABLE IF NOT EXISTS additions (name TEXT PRIMARY KEY); INSERT INTO additions VALUES ('%s')", name))
	}
	return scripts, nil
}

func addedNames(db querier) (names []string, err error) {
	var counted bool
	err = db.QueryRow("SELECT EXISTS (SELECT 1 FROM sqlite_schema WHERE name = 'additions')").Scan(&counted)
	if err != nil || !counted {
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
