package sharedfile

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func written(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "日志 file")
	must(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func TestAReaderLetsTheOwnerRenameAndRemove(t *testing.T) {
	path := written(t, "kept")
	reader, err := Open(path)
	must(t, err)
	defer reader.Close()
	must(t, os.Rename(path, path+".moved"))
	must(t, os.Remove(path+".moved"))
	if content, err := io.ReadAll(reader); string(content) != "kept" {
		t.Errorf("read %q, %v", content, err)
	}
}

func TestRetryReplacesAFileOnceItsReaderHasLeft(t *testing.T) {
	path, draft := written(t, "old"), written(t, "new")
	reader, err := os.Open(path)
	must(t, err)
	must(t, Retry(func() error {
		defer reader.Close()
		return os.Rename(draft, path)
	}))
	if content, err := ReadFile(path); string(content) != "new" {
		t.Errorf("read %q, %v", content, err)
	}
}

func TestOtherErrorsAreNotRetried(t *testing.T) {
	tries := 0
	err := Retry(func() error {
		tries++
		_, err := ReadFile(filepath.Join(t.TempDir(), "no", "file"))
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) || tries != 1 {
		t.Errorf("%v after %d tries", err, tries)
	}
}
