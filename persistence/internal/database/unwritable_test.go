package database

import (
	"os"
	"strings"
	"testing"
)

// A folder in the file's place gives the same code as a read-only file system, and needs no privilege.
func TestDatabaseThatCannotBeOpenedNamesTheLikelyCause(t *testing.T) {
	db := New(t.TempDir())
	defer db.Close()
	if err := os.Mkdir(db.Path(), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := db.Check(t.Context()); err == nil || !strings.Contains(err.Error(), "read-only") {
		t.Errorf("got %v", err)
	}
}
