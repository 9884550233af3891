package database

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openIn(t *testing.T, dir string) *DB {
	db := New(dir)
	t.Cleanup(func() { must(t, db.Close()) })
	return db
}

func remember(t *testing.T, db *DB, name string) {
	t.Helper()
	must(t, db.Exec(t.Context(), Synced, `INSERT INTO preferences VALUES (?, '')`, name))
}

func expectNames(t *testing.T, db *DB, want ...string) {
	t.Helper()
	names, err := Query(t.Context(), db, One[string], `SELECT name FROM preferences ORDER BY name`)
	if err != nil || !slices.Equal(names, want) {
		t.Fatalf("the database has %v, want %v: %v", names, want, err)
	}
}

func TestOpenHandlesFollowAReplacedFile(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows lets nobody move or replace a database that is open")
	}
	backup := New(t.TempDir())
	remember(t, backup, "backup")
	must(t, backup.Close())
	saved, err := os.ReadFile(backup.Path())
	must(t, err)

	for name, c := range map[string]struct {
		replace func(path string) error
		want    []string
	}{
		"moved aside alone": {func(path string) error { return os.Rename(path, path+".old") }, []string{"new"}},
		"deleted with its folder": {
			func(path string) error { return os.RemoveAll(filepath.Dir(path)) }, []string{"new"},
		},
		"restored": {func(path string) error {
			must(t, os.WriteFile(path+".copy", saved, 0o600))
			return os.Rename(path+".copy", path)
		}, []string{"backup", "new"}},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			first, second := openIn(t, dir), openIn(t, dir)
			remember(t, first, "old")
			expectNames(t, second, "old")
			must(t, c.replace(first.Path()))
			remember(t, first, "new")
			expectNames(t, second, c.want...)
			expectNames(t, openIn(t, dir), c.want...)
			must(t, first.Check(t.Context()))
		})
	}
}
