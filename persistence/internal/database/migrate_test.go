package database

import (
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"testing/fstest"
)

const makeTable = `CREATE TABLE preferences (name TEXT PRIMARY KEY, value TEXT)`

// openAs opens a database as a dshmcp that knows these migrations after the first.
func openAs(t *testing.T, dir string, later ...string) *DB {
	scripts := fstest.MapFS{"migrations/" + firstMigration: {Data: []byte(makeTable)}}
	for i, script := range later {
		scripts["migrations/"+strings.Repeat("1", i+1)+".sql"] = &fstest.MapFile{Data: []byte(script)}
	}
	db := openIn(t, dir)
	db.scripts = scripts
	return db
}

func expectRefusal(t *testing.T, db *DB, words string) {
	t.Helper()
	if err := db.Check(t.Context()); err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("the error is %v, want one with %q", err, words)
	}
}

func TestAMigrationRunsOnceAfterABackupAndShutsOlderVersionsOut(t *testing.T) {
	const rename = `UPDATE preferences SET name = name || '!'`
	dir := t.TempDir()
	stillOpen := openAs(t, dir)
	remember(t, stillOpen, "kept")
	if backups := stillOpen.Backups(); len(backups) > 0 {
		t.Errorf("a new database has the backups %v", backups)
	}

	var opening sync.WaitGroup
	for range 4 {
		db := openAs(t, dir, rename)
		opening.Go(func() {
			if err := db.Check(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	opening.Wait()
	expectNames(t, openAs(t, dir, rename), "kept!")
	expectRefusal(t, openAs(t, dir), "upgrade dshmcp")

	backups := stillOpen.Backups()
	if len(backups) != 1 {
		t.Fatalf("the backups are %v", backups)
	}
	info, err := os.Stat(backups[0])
	must(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the backup has the mode %v", info.Mode())
	}
	restored := openAs(t, t.TempDir())
	must(t, os.Rename(backups[0], restored.Path()))
	expectNames(t, restored, "kept")
}

func TestAFailedMigrationChangesNothing(t *testing.T) {
	dir := t.TempDir()
	remember(t, openAs(t, dir), "kept")
	expectRefusal(t, openAs(t, dir, `DELETE FROM preferences`, `DROP TABLE missing`), "was left as it is")
	expectNames(t, openAs(t, dir), "kept")
}

func TestNothingIsConvertedWithoutABackup(t *testing.T) {
	dir := t.TempDir()
	old := openAs(t, dir)
	remember(t, old, "kept")
	must(t, os.Mkdir(old.BackupPath("before-v2.tmp"), 0o700))
	expectRefusal(t, openAs(t, dir, `DELETE FROM preferences`), "no backup could be made")
	expectNames(t, old, "kept")
}
