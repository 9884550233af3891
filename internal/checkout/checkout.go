// Package checkout owns everything that dshmcp does with Git: evidence of what a request changed, worktrees,
// merging, applying work to the user's checkout, and removal.
//
// Content is handled as Git trees in one private object folder for each repository. A tree is valid while a
// Repository is open; to outlast that, an owner holds it (see hold) or Keep puts it under a reference.
// What must be remembered is in small files under the state folder, each replaced whole.
package checkout

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"

	"github.com/gofrs/flock"
	"golang.org/x/sync/semaphore"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/base/sharedfile"
	"dshmcp/internal/checkout/gitwork"
)

// FileChange counts the lines changed in one file.
type FileChange = gitwork.FileChange

// ErrNotRepository means that no Git repository holds a folder, or that Git is not installed.
var ErrNotRepository = gitwork.ErrNotRepository

// ErrPipe means that a file which Git has to read is a named pipe.
var ErrPipe = gitwork.ErrPipe

// CheckGit says why the installed Git cannot serve worktrees and plans, if it cannot.
func CheckGit(ctx context.Context) error { return gitwork.CheckVersion(ctx) }

// Manager serves one DSH home. Any number of goroutines and processes may use the same home at once.
type Manager struct {
	// WorktreeRoot, if set, holds all new worktrees.
	WorktreeRoot string
	// AskSandbox says what DSH's commands have. Layers is asked about the given folder, if any.
	AskSandbox func(ctx context.Context, dir string) Sandbox

	home, state string
	// snapshots bounds how many working trees are being read at once.
	snapshots *semaphore.Weighted
	// unclaimed has the lock of each worktree that this process made and no task has yet, by name.
	unclaimed sync.Map
	// step is called between the steps that change files, where tests crash.
	step func()
}

// New returns the Manager for a DSH home and dshmcp's state folder inside it.
func New(home, stateDir string) *Manager {
	return &Manager{
		home:       gitwork.RealPath(home),
		state:      gitwork.RealPath(stateDir),
		snapshots:  semaphore.NewWeighted(int64(max(4, runtime.NumCPU()))),
		step:       func() {},
		AskSandbox: func(context.Context, string) Sandbox { return Sandbox{} },
	}
}

// A shelf is a folder of small files of one kind.
type shelf string

const (
	madeShelf        shelf = "made"          // how each worktree was made, written before it exists
	removedShelf     shelf = "removed"       // the worktrees whose removal has begun
	seenShelf        shelf = "seen"          // each worktree's content when it was last read
	appliedShelf     shelf = "applied"       // what the user's checkout has been given
	heldShelf        shelf = "held"          // the trees that each owner needs
	exposedShelf     shelf = "exposed"       // the filters that a folder had before any agent worked in it
	trustedShelf     shelf = "trusted"       // the filters that the user has vouched for
	journalShelf     shelf = "journals"      // changes of files that are under way
	pinnedShelf      shelf = "pinned"        // what a worktree held before a command whose writes are to be undone
	putAwayShelf     shelf = "put-away"      // the idle worktrees whose folders were deleted, with their work stored
	detachedShelf    shelf = "detached"      // the worktrees that were stored with a branch, and have lost it
	madeByToolsShelf shelf = "made-by-tools" // the ignored files of each worktree that are not its agent's
	artifactsShelf   shelf = "artifacts"     // the removed worktrees whose folders still hold a task's outputs
	capturingShelf   shelf = "capturing"     // the requests whose start is still being recorded; the plugin reads it
	branchesShelf    shelf = "branches"      // the last branch that was made of each task's or plan's work
	mergedShelf      shelf = "merged"        // the head of each plan that the user has merged by hand
	clonedShelf      shelf = "cloned"        // the commit that each plan's checkout is at, on a pool's machine
	lockShelf        shelf = "locks"
)

func (m *Manager) path(s shelf, name string) string {
	return filepath.Join(m.state, "checkouts", string(s), name)
}

func (m *Manager) worktreesDir() string { return filepath.Join(m.state, "worktrees") }
func (m *Manager) objectsDir() string   { return filepath.Join(m.state, "objects") }

// load leaves out as it is when nothing was saved.
func (m *Manager) load(s shelf, name string, out any) (found bool, err error) {
	content, err := sharedfile.ReadFile(m.path(s, name))
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	if err := json.Unmarshal(content, out); err != nil {
		return false, fmt.Errorf("%s is damaged: %w", m.path(s, name), err)
	}
	return true, nil
}

func (m *Manager) save(s shelf, name string, value any) error {
	return atomicfile.Write(m.path(s, name), []byte(Encode(value)), 0o600)
}

func (m *Manager) drop(s shelf, name string) error {
	return sharedfile.Retry(func() error { return os.RemoveAll(m.path(s, name)) })
}

// names lists a shelf, without the files that are still being written.
func (m *Manager) names(s shelf) ([]string, error) {
	entries, err := os.ReadDir(m.path(s, ""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var names []string
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") {
			names = append(names, entry.Name())
		}
	}
	return names, err
}

func (m *Manager) lockFile(name string) (*flock.Flock, error) {
	return flock.New(m.path(lockShelf, name)), os.MkdirAll(m.path(lockShelf, ""), 0o700)
}

// digest makes a file name of any text.
func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	return hex.EncodeToString(sum[:16])
}

// ListNames quotes the first few names for a message.
func ListNames(names []string) string {
	quoted := make([]string, len(names))
	for i, name := range names {
		quoted[i] = strconv.Quote(name)
	}
	return brief.List(quoted)
}

// firstLine shortens a program's complaint for a note.
func firstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return fmt.Sprintf("%.240s", line)
}
