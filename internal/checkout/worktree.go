package checkout

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/checkout/gitwork"
)

// Worktree is a task's own checkout, as it was made. It is always addressed through GitDir,
// because the task can rewrite the .git file in Path.
type Worktree struct {
	Path string `json:"path"`
	// Branch is empty if it is detached.
	Branch         string `json:"branch"`
	BaseCommit     string `json:"baseCommit"`
	RepositoryRoot string `json:"repositoryRoot"`
	GitDir         string `json:"gitDir"`
	// Dir is Path plus the workspace's subfolder.
	Dir string `json:"dir"`
}

// Name is unique in a home, and stays the same when the home is moved. It owns what is held for the worktree.
func (w Worktree) Name() string { return filepath.Base(w.Path) }

// subfolder is the path of Dir from Path, with slashes.
func (w Worktree) subfolder() string {
	route, _ := filepath.Rel(w.Path, w.Dir)
	return filepath.ToSlash(route)
}

// repository addresses what all of the repository's checkouts share.
func (w Worktree) repository() gitwork.Folder {
	return gitwork.Folder{GitDir: filepath.Dir(filepath.Dir(w.GitDir))}
}

// made is how a worktree came to be. An earlier version's worktree has the zero value.
type made struct {
	Worktree Worktree
	// Owner is empty for a task's worktree.
	Owner string `json:",omitempty"`
	// Origin is the branch that the checkout was on.
	Origin string `json:",omitempty"`
	// Filters gave its files their working form. They are fixed, since another set would misread those files.
	Filters []gitwork.Filter `json:",omitempty"`
	// Provided are the paths that were copied or linked into it.
	Provided   []string    `json:",omitempty"`
	Submodules []submodule `json:",omitempty"`
	Parent     *parent     `json:",omitempty"`
	// Notes say what it lacks.
	Notes []string `json:",omitempty"`
	// Supplies are what was asked for. Given has its own copies, and Links what it shares with the checkout.
	Supplies Supplies     `json:",omitzero"`
	Given    []deps.Given `json:",omitempty"`
	Links    []string     `json:",omitempty"`

	// The rest is for the plugin, which shapes the sandbox of each command.
	Layers []layer `json:",omitempty"`
	// Moves are applied to the paths in every variable, those of Toolchain too.
	Moves     deps.Moves `json:",omitempty"`
	Toolchain Toolchain  `json:",omitempty"`
	// ImportRoots go before PYTHONPATH.
	ImportRoots []string `json:",omitempty"`
}

func (m *made) submodule(name string) (submodule, bool) {
	at := slices.IndexFunc(m.Submodules, func(sub submodule) bool { return sub.Path == path.Clean(name) })
	if at < 0 {
		return submodule{}, false
	}
	return m.Submodules[at], true
}

// Locate returns a worktree's record as it stands now. Its paths differ once the DSH home has moved.
func (m *Manager) Locate(w Worktree) Worktree {
	if w.Branch != "" && gitwork.Exists(m.path(detachedShelf, w.Name())) {
		w.Branch = ""
	}
	formerDir := filepath.Dir(w.Path)
	wasInAHome := filepath.Base(formerDir) == "worktrees" && filepath.Base(filepath.Dir(formerDir)) == filepath.Base(m.state)
	if formerDir == m.worktreesDir() || !wasInAHome {
		return w
	}
	if gitwork.Exists(w.Path) && !gitwork.Exists(filepath.Join(m.worktreesDir(), w.Name())) {
		return w
	}
	for _, field := range []*string{&w.Path, &w.Dir, &w.RepositoryRoot} {
		if route, err := filepath.Rel(formerDir, *field); err == nil && filepath.IsLocal(route) {
			*field = filepath.Join(m.worktreesDir(), route)
		}
	}
	return w
}

// Removed reports whether dshmcp has removed the worktree, or begun to.
func (m *Manager) Removed(w Worktree) bool { return gitwork.Exists(m.path(removedShelf, w.Name())) }

// IsPresent reports whether the worktree has its folder, wherever that is now.
func (m *Manager) IsPresent(w Worktree) bool {
	w = m.Locate(w)
	return !m.Removed(w) && (gitwork.Exists(w.Path) || movedTo(w) != "")
}

// IsForgotten reports whether there is neither a folder nor a record of the worktree.
func (m *Manager) IsForgotten(w Worktree) bool {
	return !gitwork.Exists(m.path(madeShelf, w.Name())) && !gitwork.Exists(m.Locate(w).Path)
}

// NameAround returns the Name of the worktree that holds a real path, or "". The path may be from before a move
// of the DSH home.
func (m *Manager) NameAround(dir string) string {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		above := filepath.Dir(dir)
		isFormer := filepath.Base(above) == "worktrees" && !gitwork.Exists(above)
		if above == m.worktreesDir() || isFormer &&
			gitwork.Exists(filepath.Join(m.worktreesDir(), filepath.Base(dir))) {
			return filepath.Base(dir)
		}
		var record made
		if generatedName.MatchString(filepath.Base(dir)) {
			_, _ = m.load(madeShelf, filepath.Base(dir), &record)
		}
		if record.Worktree.Path == dir {
			return filepath.Base(dir)
		}
	}
	return ""
}

// CheckUsable says why an agent whose session was made in the worktree cannot work there any more, if it cannot.
func (m *Manager) CheckUsable(w Worktree) error {
	now := m.Locate(w)
	switch {
	case m.Removed(w):
		return fmt.Errorf("its worktree %s was discarded", w.Path)
	case gitwork.Exists(w.Dir):
		return nil
	case gitwork.Exists(now.Dir):
		return fmt.Errorf("its worktree moved to %s with the DSH home, and a DSH session cannot follow", now.Path)
	case movedTo(now) != "":
		return fmt.Errorf("its worktree was moved to %s, and a DSH session cannot follow", movedTo(now))
	}
	return fmt.Errorf("its worktree %s is gone", w.Dir)
}

// movedTo returns where `git worktree move` has put a worktree, or "".
func movedTo(w Worktree) string {
	root := gitwork.RegisteredAt(w.GitDir)
	if root == "" || paths.Same(root, w.Path) || !paths.Same(gitwork.ClaimedGitDir(root), w.GitDir) {
		return ""
	}
	return root
}

// openWorktree is a worktree as it stands. Its Repository's folder is the worktree's own, and has no Root when
// the files are gone.
type openWorktree struct {
	*Repository
	Worktree
	// unregistered is true once Git has pruned its record of the worktree, the index with it.
	unregistered bool
}

func (o *openWorktree) present() bool { return o.folder.Root != "" }

var errRepositoryGone = errors.New("is gone or has moved")

func (m *Manager) openWorktree(ctx context.Context, w Worktree) (*openWorktree, error) {
	o := &openWorktree{Worktree: m.Locate(w)}
	folder := o.repository()
	if !gitwork.Exists(folder.GitDir) {
		return nil, fmt.Errorf("the repository %s %w; put it back, or copy what you need from %s",
			folder.GitDir, errRepositoryGone, o.Path)
	}
	registeredAt := gitwork.RegisteredAt(o.GitDir)
	o.unregistered = registeredAt == ""
	if !o.unregistered {
		folder.GitDir = o.GitDir
	}
	switch {
	case m.Removed(w): // What is left of the folder is no work of the task's.
	case gitwork.Exists(o.Path):
		folder.Root = o.Path
	default:
		folder.Root = movedTo(o.Worktree)
	}
	if folder.Root == o.Path && !o.unregistered && !gitwork.Exists(registeredAt) {
		// The home has moved. Git would prune a worktree that it cannot find.
		if err := folder.Reregister(); err != nil {
			return nil, err
		}
	}
	record := new(made)
	if _, err := m.load(madeShelf, w.Name(), record); err != nil {
		return nil, err
	}
	var err error
	if o.Repository, err = m.open(ctx, folder); err != nil {
		return nil, err
	}
	o.made = record
	return o, nil
}

// openPresent is openWorktree for what needs the files.
func (m *Manager) openPresent(ctx context.Context, w Worktree) (*openWorktree, error) {
	o, err := m.openWorktree(ctx, w)
	if err == nil && !o.present() {
		o.Close()
		return nil, fmt.Errorf("the worktree %s is gone", o.Path)
	}
	return o, err
}

// head is the worktree's commit, or "" when it has none.
func (o *openWorktree) head(ctx context.Context) (string, error) {
	if o.unregistered {
		tip, err := o.tip(ctx)
		if o.Branch == "" {
			tip = cmp.Or(tip, o.BaseCommit)
		}
		return tip, err
	}
	return o.folder.Resolve(ctx, "HEAD")
}

// indexView sees the worktree with its own index.
func (o *openWorktree) indexView(ctx context.Context) (*gitwork.View, error) {
	if o.unregistered && o.settings.Sparse() {
		return nil, fmt.Errorf("Git has forgotten the sparse worktree %s; copy what you need from it by hand", o.Path)
	}
	view, err := o.view()
	if err != nil {
		return nil, err
	}
	view.UseFilters(o.made.Filters, o.settings, true)
	if o.unregistered {
		head, _ := o.head(ctx)
		if err := view.Load(ctx, cmp.Or(head, o.BaseCommit)); err != nil {
			view.Close()
			return nil, err
		}
	}
	return view, nil
}

// workView is indexView with everything tracked that an apply or a sync has dealt in. Otherwise such a file
// would look deleted as soon as a rule ignored it.
func (o *openWorktree) workView(ctx context.Context) (*gitwork.View, error) {
	last, err := o.m.lastApplied(o.Name())
	if err != nil {
		return nil, err
	}
	view, err := o.indexView(ctx)
	if err != nil || last.Tree == "" {
		return view, err
	}
	edits, err := view.Edits(ctx, o.BaseCommit, last.Tree)
	if err == nil && last.Joined != "" {
		var own []gitwork.Edit
		own, err = view.Edits(ctx, last.Synced, last.Joined)
		edits = append(slices.DeleteFunc(own, func(edit gitwork.Edit) bool { return edit.Old.Exists() }), edits...)
	}
	if err == nil {
		err = view.Set(ctx, newEntries(edits))
	}
	if err != nil {
		view.Close()
		return nil, err
	}
	return view, nil
}

func newEntries(edits []gitwork.Edit) map[string]gitwork.Entry {
	entries := map[string]gitwork.Entry{}
	for _, edit := range edits {
		entries[edit.Name] = edit.New
	}
	return entries
}

func oldEntries(edits []gitwork.Edit) map[string]gitwork.Entry {
	entries := map[string]gitwork.Entry{}
	for _, edit := range edits {
		entries[edit.Name] = edit.Old
	}
	return entries
}
