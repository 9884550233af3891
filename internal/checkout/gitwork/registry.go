package gitwork

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The calls in this file change the repository's list of worktrees or branches. Hold Folder.Lock around them:
// Git fails when it meets a half-registered worktree. They are short, and ignore cancellation because a
// killed Git would leave its lock files.

const branchPrefix = "refs/heads/"

// Tip returns a branch's commit, or "" when there is no such branch.
func (f Folder) Tip(ctx context.Context, branch string) (string, error) {
	return f.Resolve(ctx, branchPrefix+branch)
}

// CheckNewBranch says why no branch of this name can be made, if none can.
func (f Folder) CheckNewBranch(ctx context.Context, branch string) error {
	_, err := inGitDir(f.GitDir).run(ctx, "check-ref-format", branchPrefix+branch)
	if answeredNo(err) || strings.HasPrefix(branch, "-") {
		return fmt.Errorf("%q is not a valid branch name; choose another", branch)
	}
	tip, err := f.Tip(ctx, branch)
	if tip != "" {
		return fmt.Errorf("the branch %q already exists; choose another", branch)
	}
	return err
}

// CreateBranch fails if the branch exists.
func (f Folder) CreateBranch(ctx context.Context, branch, commit string) error {
	_, err := inGitDir(f.GitDir).run(context.WithoutCancel(ctx), "branch", "--no-track", "--", branch, commit)
	return err
}

// DeleteBranch fails if the branch is checked out, but not if it is gone already.
func (f Folder) DeleteBranch(ctx context.Context, branch string) error {
	ctx = context.WithoutCancel(ctx)
	tip, err := f.Tip(ctx, branch)
	if tip != "" {
		_, err = inGitDir(f.GitDir).run(ctx, "branch", "-D", "--", branch)
	}
	return err
}

// Register makes an empty worktree, which takes over this folder's sparse rules. It is on the branch or, with none,
// detached at the commit.
func (f Folder) Register(ctx context.Context, worktree Folder, branch, commit string) error {
	ctx = context.WithoutCancel(ctx)
	if Exists(worktree.GitDir) {
		return fmt.Errorf("another worktree has taken %s", worktree.GitDir)
	}
	args := []string{"worktree", "add", "--no-checkout", "--", worktree.Root, branch}
	if branch == "" {
		args = []string{"worktree", "add", "--no-checkout", "--detach", "--", worktree.Root, commit}
	}
	_, err := inGitDir(f.GitDir).run(ctx, args...)
	if err == nil {
		shareKeys(f.CommonDir(), worktree.GitDir)
	}
	return err
}

// RegisteredAt returns the folder that a worktree's Git directory is registered for, or "" when there is none.
func RegisteredAt(gitDir string) string {
	if !Exists(filepath.Join(gitDir, "gitdir")) {
		return ""
	}
	return filepath.Dir(pointedAt(gitDir, "gitdir"))
}

// ClaimedGitDir returns what a folder's .git file says, or "". A task may have written it.
func ClaimedGitDir(root string) string {
	content, _, _ := readRegular(filepath.Join(root, ".git"))
	claimed, found := strings.CutPrefix(strings.TrimRight(string(content), "\r\n"), "gitdir: ")
	switch {
	case !found:
		return ""
	case filepath.IsAbs(claimed):
		return filepath.Clean(claimed)
	}
	return filepath.Join(root, claimed)
}

// Reregister tells the repository that a worktree now lies at f.Root.
func (f Folder) Reregister() error {
	pointer := filepath.ToSlash(filepath.Join(f.Root, ".git")) + "\n"
	return os.WriteFile(filepath.Join(f.GitDir, "gitdir"), []byte(pointer), 0o666)
}

// WritePointer makes the worktree's .git file afresh, since a command may have changed it.
func (f Folder) WritePointer(root *os.Root) error {
	if ClaimedGitDir(f.Root) == f.GitDir {
		return nil
	}
	pointer := "gitdir: " + filepath.ToSlash(f.GitDir) + "\n"
	return errors.Join(root.RemoveAll(".git"), root.WriteFile(".git", []byte(pointer), 0o666))
}

// Locked reports whether `git worktree lock` protects the worktree.
func (f Folder) Locked() bool { return Exists(filepath.Join(f.GitDir, "locked")) }

// InitBorrowing makes f an empty checkout of a commit, whose objects stay in another repository.
func (f Folder) InitBorrowing(lender Objects, commit string) error {
	info := filepath.Join(f.GitDir, "objects", "info")
	alternate := quotePath(filepath.Join(lender.Lender, "objects")) + "\n"
	return errors.Join(
		initGitDir(f.GitDir, commit, lender.SHA256),
		os.MkdirAll(info, 0o700),
		os.WriteFile(filepath.Join(info, "alternates"), []byte(alternate), 0o600),
		os.WriteFile(filepath.Join(f.Root, ".git"), []byte("gitdir: "+filepath.ToSlash(f.GitDir)+"\n"), 0o666),
	)
}
