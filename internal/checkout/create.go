package checkout

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gofrs/flock"
	"golang.org/x/sync/errgroup"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/gitwork"
)

// Spec describes a new worktree.
type Spec struct {
	// Name gives the first words of its folder and branch.
	Name string
	// Branch replaces the generated name.
	Branch string
	Start  Start
	Supplies
	// Since, if set, is an earlier commit. A sparse worktree also gets the files that have changed since then.
	Since string
	// Owner, such as a plan's id, answers for its removal (see Owned). Without one it is a task's: call Claim
	// once the task is stored, and until then it is an orphan as soon as this process ends.
	Owner string
}

var (
	notNameText   = regexp.MustCompile(`[^a-z0-9]+`)
	generatedName = regexp.MustCompile(`^([a-z0-9-]+-)?[a-z2-7]{6}$`)
)

func folderName(title string) string {
	words := notNameText.ReplaceAllString(strings.ToLower(title), "-")
	words = strings.TrimRight(words[:min(len(words), 24)], "-")
	return strings.TrimLeft(words+"-"+strings.ToLower(rand.Text()[:6]), "-")
}

// builder makes one worktree. source is the user's checkout.
type builder struct {
	source *Repository
	record made
	since  string
}

func (b *builder) note(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(b.record.Notes, note) {
		b.record.Notes = append(b.record.Notes, note)
	}
}

// AddWorktree checks out a commit, and gives it what the project needs
// to run. Manager.Notes says what it still lacks. A failure leaves nothing behind.
func (r *Repository) AddWorktree(ctx context.Context, spec Spec) (Worktree, error) {
	name := folderName(spec.Name)
	branch, err := r.branchFor(ctx, spec, name)
	if err != nil {
		return Worktree{}, err
	}
	w := Worktree{
		Path:           filepath.Join(r.placeForWorktrees(), name),
		Branch:         branch,
		BaseCommit:     spec.Start.Commit,
		RepositoryRoot: r.Root(),
		GitDir:         filepath.Join(r.folder.CommonDir(), "worktrees", name),
	}
	w.Dir = filepath.Join(w.Path, r.subfolder())
	if paths.Within(r.Root(), w.Path) {
		return Worktree{}, fmt.Errorf("the worktree %s would be inside the checkout %s; set worktree_root to a folder outside it",
			w.Path, r.Root())
	}
	b := &builder{source: r, since: spec.Since}
	b.record = made{
		Worktree: w, Owner: spec.Owner, Parent: spec.Start.parent, Supplies: spec.Supplies,
		Notes: slices.Clone(spec.Start.Notes),
	}
	links, err := b.resolveLinks(spec.Link)
	if err != nil {
		return Worktree{}, err
	}
	if b.record.Origin, err = r.folder.Branch(ctx); err != nil {
		return Worktree{}, err
	}
	err = b.register(ctx)
	if err == nil {
		err = b.fill(ctx, w.BaseCommit, links, spec.Start.isHead)
	}
	if err != nil {
		return Worktree{}, errors.Join(err, b.undo(context.WithoutCancel(ctx)))
	}
	if spec.Owner != "" {
		r.m.Claim(w)
	}
	return w, nil
}

// register records the intent, then makes the branch and an empty worktree.
func (b *builder) register(ctx context.Context) error {
	r, w := b.source, b.record.Worktree
	making, err := r.m.lockFile(w.Name())
	if err == nil {
		err = making.Lock()
	}
	if err != nil {
		return err
	}
	r.m.unclaimed.Store(w.Name(), making)
	unlock, err := r.folder.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	// Checked first, since whatever the intent names will be deleted with the worktree.
	if w.Branch != "" {
		if err := r.folder.CheckNewBranch(ctx, w.Branch); err != nil {
			return err
		}
	}
	if err := errors.Join(r.m.save(madeShelf, w.Name(), b.record), os.MkdirAll(filepath.Dir(w.Path), 0o700)); err != nil {
		return err
	}
	r.m.step()
	if err := r.setTip(ctx, w, b.record.Owner); err != nil {
		return err
	}
	r.m.step()
	return r.folder.Register(ctx, gitwork.Folder{Root: w.Path, GitDir: w.GitDir}, w.Branch, w.BaseCommit)
}

func (b *builder) undo(ctx context.Context) error {
	m, w := b.source.m, b.record.Worktree
	if !gitwork.Exists(m.path(madeShelf, w.Name())) {
		m.Claim(w)
		return nil
	}
	return m.Destroy(ctx, w)
}

// Claim says that a stored task now has the worktree.
func (m *Manager) Claim(w Worktree) {
	if making, found := m.unclaimed.LoadAndDelete(w.Name()); found {
		_ = making.(*flock.Flock).Unlock()
		_ = m.drop(lockShelf, w.Name())
	}
}

// fill writes the files, which is slow and needs no lock.
func (b *builder) fill(ctx context.Context, commit string, links []string, warnOfUncommitted bool) error {
	r, w := b.source, b.record.Worktree
	var found survey
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() (err error) {
		found, err = r.survey(groupCtx, warnOfUncommitted)
		return err
	})
	group.Go(func() error { return b.populate(groupCtx, commit) })
	if err := group.Wait(); err != nil {
		return err
	}
	r.m.step()
	if err := b.supply(ctx, links, found); err != nil {
		return err
	}
	b.noteMissing(found)
	if err := r.m.noteMadeByTools(w, b.record.copies(), nil); err != nil {
		return err
	}
	if from := b.record.Parent; from != nil {
		if err := r.Hold(ctx, w.Name(), from.Base, from.Tree); err != nil {
			return err
		}
	}
	return errors.Join(ctx.Err(), r.m.save(madeShelf, w.Name(), b.record))
}

func (b *builder) populate(ctx context.Context, commit string) error {
	filters, suspect, err := b.source.filters()
	if err != nil {
		return err
	}
	for _, filter := range suspect {
		b.note("%s", suspectNote(filter))
	}
	b.record.Filters = filters
	err = b.checkOut(ctx, commit)
	if err == nil || len(filters) == 0 || ctx.Err() != nil {
		return err
	}
	b.note("filtered files are in their stored form, since a filter failed: %s", firstLine(err.Error()))
	b.record.Filters = nil
	return b.checkOut(ctx, commit)
}

func (b *builder) checkOut(ctx context.Context, commit string) error {
	folder := gitwork.Folder{Root: b.record.Worktree.Path, GitDir: b.record.Worktree.GitDir}
	view, err := b.source.objects.View(folder, b.source.settings)
	if err != nil {
		return err
	}
	defer view.Close()
	view.UseFilters(b.record.Filters, b.source.settings, true)
	warnings, err := view.Populate(ctx, folder, commit)
	if err != nil {
		return err
	}
	if b.since != "" && b.source.settings.Sparse() {
		if err := view.PopulateChanged(ctx, folder, b.since, commit); err != nil {
			return err
		}
	}
	if pointers := undownloaded(warnings); len(pointers) > 0 {
		b.note("these Git LFS files are pointers, since their content was never downloaded: %s", ListNames(pointers))
	}
	return b.addSubmodules(ctx, view, commit, "")
}

var downloadError = regexp.MustCompile(`(?m)^Error downloading object: (.*?) \([0-9a-f]+\)`)

func undownloaded(warnings string) []string {
	var names []string
	for _, match := range downloadError.FindAllStringSubmatch(warnings, -1) {
		names = append(names, match[1])
	}
	return slices.Compact(names)
}

// Notes says what a worktree lacks of the user's checkout, and which of its ignored paths it was given.
func (m *Manager) Notes(w Worktree) (notes, given []string, err error) {
	var record made
	_, err = m.load(madeShelf, w.Name(), &record)
	for _, folder := range record.Given {
		given = append(given, cmp.Or(folder.Name, folder.At))
	}
	return record.Notes, given, err
}

// Restore checks a worktree out again after its folder was removed: its branch as it stands, or a new one at
// BaseCommit if that is gone too.
func (m *Manager) Restore(ctx context.Context, w Worktree) (branchRecreated bool, err error) {
	w = m.Locate(w)
	if gitwork.Exists(w.Path) && !m.Removed(w) {
		return false, fmt.Errorf("%s still exists, so there is nothing to restore", w.Path)
	}
	if moved := movedTo(w); moved != "" {
		return false, fmt.Errorf("the worktree was moved to %s; move it back", moved)
	}
	if err := m.checkRestorable(w); err != nil {
		return false, err
	}
	r, err := m.openTarget(ctx, w)
	if err != nil {
		return false, err
	}
	defer r.Close()
	var earlier made
	if _, err := m.load(madeShelf, w.Name(), &earlier); err != nil {
		return false, err
	}
	// Until it is whole, the folder must not be read as the task's work.
	if err := errors.Join(m.save(removedShelf, w.Name(), true), removeTree(w.Path)); err != nil {
		return false, err
	}
	tip, err := r.registerAgain(ctx, w, earlier.Owner)
	if err != nil {
		return false, err
	}
	b := &builder{source: r}
	b.record = made{Worktree: w, Owner: earlier.Owner, Origin: earlier.Origin, Parent: earlier.Parent, Supplies: earlier.Supplies}
	if err := b.fill(ctx, cmp.Or(tip, w.BaseCommit), earlier.givenNames(), false); err != nil {
		return false, errors.Join(err, removeTree(w.Path))
	}
	// What was applied is not in these files, and their lacking it must not read as its removal.
	return tip == "", errors.Join(
		m.drop(appliedShelf, w.Name()), m.drop(seenShelf, w.Name()), m.drop(putAwayShelf, w.Name()),
		m.drop(removedShelf, w.Name()+erasedSuffix), m.drop(removedShelf, w.Name()))
}

// registerAgain makes an empty worktree, and returns the branch's tip if it still had one.
func (r *Repository) registerAgain(ctx context.Context, w Worktree, owner string) (tip string, err error) {
	unlock, err := r.folder.Lock(ctx)
	if err != nil {
		return "", err
	}
	defer unlock()
	if err := errors.Join(os.RemoveAll(w.GitDir), os.MkdirAll(filepath.Dir(w.Path), 0o700)); err != nil {
		return "", err
	}
	tip, err = w.tip(ctx)
	if err == nil && tip == "" {
		err = r.setTip(ctx, w, owner)
	}
	if err != nil {
		return "", err
	}
	return tip, r.folder.Register(ctx, gitwork.Folder{Root: w.Path, GitDir: w.GitDir}, w.Branch, cmp.Or(tip, w.BaseCommit))
}
