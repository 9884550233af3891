//go:build unix

package gitwork

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

func TestFilesWithoutPermission(t *testing.T) {
	if os.Getuid() == 0 {
		rerunUnprivileged(t)
		return
	}
	w, objects := newWorktree(t, newRepository(t)), t.TempDir()
	from := must(w.Snapshot(t.Context(), objects))
	sh(t, w.Path, "echo x >>a; echo x >>b; echo n >new; chmod 0 a new sub")
	to := must(w.Snapshot(t.Context(), objects))
	want := []FileChange{{Path: "a", Binary: true}, {Path: "b", Added: 1}, {Path: "new", Binary: true}}
	equal(t, "changes", want, must(Changes(t.Context(), objects, from, to)))
	_, err := w.Apply(t.Context())
	wantError(t, err, "Permission denied")

	sh(t, w.Path, "chmod 700 sub; rm a new sub/c; mkdir closed; echo n >closed/n; chmod 0 closed")
	_, err = w.Unmerged(t.Context())
	wantError(t, err, "closed/")

	sh(t, w.Path, "chmod 500 closed '"+w.RepositoryRoot+"/sub'")
	_, err = w.Apply(t.Context())
	wantError(t, err, "apply again for the rest")
	sh(t, w.RepositoryRoot, "chmod 700 sub")
	equal(t, "the rest", []FileChange{{Path: "sub/c", Removed: 1}}, must(w.Apply(t.Context())))
	must(0, w.Remove(t.Context()))
}

// rerunUnprivileged runs the test as a user whom permissions bind.
func rerunUnprivileged(t *testing.T) {
	dir := must(os.MkdirTemp("", "gitwork-"))
	defer func() { _ = os.RemoveAll(dir) }()
	binary := filepath.Join(dir, "test")
	must(0, os.WriteFile(binary, must(os.ReadFile(must(os.Executable()))), 0o755))
	must(0, os.Chmod(dir, 0o777))
	cmd := exec.CommandContext(t.Context(), binary, "-test.run=^"+t.Name()+"$")
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TMPDIR=" + dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}
