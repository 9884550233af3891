package checkout

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout/deps"
	"dshmcp/internal/checkout/gitwork"
)

// Supplies say what a worktree gets beyond its commit.
type Supplies struct {
	// Link lists ignored paths or patterns, from the folder that was opened.
	Link []string `json:",omitempty"`
	// HasSetup withholds the checkout's dependency folders, since a command will install the worktree's own.
	HasSetup bool `json:",omitempty"`
	// Toolchain is that of the shell in which the user's commands pass.
	Toolchain Toolchain `json:",omitempty"`
}

var (
	// A folder above layerSize is given as an overlay where it can be. A copy is better while it is cheap,
	// since every program sees it, in the sandbox or not.
	layerSize = deps.Size{Files: 1000, Bytes: 32 << 20}
	// A folder of data above linkSize is not copied for each task, but stays a read-only link.
	linkSize = deps.Size{Files: math.MaxInt64, Bytes: 2 << 30}
)

// layer is an overlay that the plugin mounts for each command.
type layer struct {
	Lower, At string
	// Upper is a path in the worktree's private folder.
	Upper string
}

// supplier gives one worktree its ignored files. An agent may have left links there, so it writes through roots.
type supplier struct {
	*builder
	// checkout is the root of the user's own copy, which has the dependencies.
	checkout      string
	root, private *os.Root
	// pythons are the installations that may have the checkout as an editable install.
	pythons []string
}

// supply takes back what the worktree was given before, and gives it all anew from the checkout.
// Copies for .worktreeinclude are made only where there is none.
func (b *builder) supply(ctx context.Context, links []string, found survey) (err error) {
	w := b.record.Worktree
	s := supplier{builder: b, checkout: b.source.usersCheckout()}
	if s.root, err = os.OpenRoot(w.Path); err != nil {
		return err
	}
	defer s.root.Close()
	defer func() {
		if s.private != nil {
			_ = s.private.Close()
		}
	}()
	if err := s.takeBack(); err != nil {
		return err
	}
	// The workspace may hold nothing that is committed.
	if err := s.root.MkdirAll(w.subfolder(), 0o777); err != nil {
		return err
	}
	s.record.Moves = deps.Moves{{From: s.checkout, To: w.Path}}
	environment := s.chooseToolchain(ctx)
	names, err := s.choose(links, found, environment)
	for _, name := range names {
		err = errors.Join(err, s.give(ctx, name))
	}
	if environment != "" && !paths.Within(s.checkout, environment) {
		err = errors.Join(err, s.giveEnvironment(ctx, environment))
	}
	s.include(ctx, found.included)
	s.noteEditables()
	return errors.Join(err, ctx.Err())
}

// givenNames lists the worktree's paths that stand for the checkout's.
func (m *made) givenNames() []string {
	names := slices.Clone(m.Links)
	for _, given := range m.Given {
		if given.Name != "" {
			names = append(names, given.Name)
		}
	}
	return names
}

func (s *supplier) takeBack() error {
	names := s.record.givenNames()
	for _, name := range names {
		if err := removeUnder(s.root, name); err != nil {
			return err
		}
	}
	s.record.Provided = slices.DeleteFunc(s.record.Provided, func(name string) bool { return slices.Contains(names, name) })
	s.record.Links, s.record.Given, s.record.Layers, s.record.ImportRoots = nil, nil, nil, nil
	private := s.source.m.privateDir(s.record.Worktree.Name())
	return errors.Join(removeTree(filepath.Join(private, "given")), removeTree(filepath.Join(private, "work")))
}

// removeUnder removes nothing that lies beyond a link.
func removeUnder(root *os.Root, name string) error {
	if !isRealFolder(root, path.Dir(name)) {
		return nil
	}
	if root.RemoveAll(name) == nil {
		return nil
	}
	return removeTree(filepath.Join(root.Name(), name))
}

func isRealFolder(root *os.Root, name string) bool {
	for ; name != "."; name = path.Dir(name) {
		if info, err := root.Lstat(name); err != nil || !info.IsDir() {
			return false
		}
	}
	return true
}

// choose lists the paths to give, a folder before what is in it.
func (s *supplier) choose(links []string, found survey, environment string) (names []string, err error) {
	for _, name := range links {
		_, absent := s.root.Lstat(name)
		if absent == nil && !slices.Contains(s.record.Provided, name) {
			return nil, fmt.Errorf("link %q is tracked by Git, or holds files that are; only ignored paths can be linked", name)
		}
	}
	folders := dependencyFolders(s.checkout, found.included)
	if !s.record.Supplies.HasSetup {
		folders = append(folders, dependencyFolders(s.checkout, found.ignored)...)
	}
	if route, inside := (deps.Moves{{From: s.checkout, To: "."}}).Path(environment); inside {
		links = append(slices.Clone(links), filepath.ToSlash(route))
	}
	// A package that this commit lacks has no use for its dependencies.
	folders = slices.DeleteFunc(folders, func(name string) bool { return !isRealFolder(s.root, path.Dir(name)) })
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(links, folders)))), nil
}

func dependencyFolders(root string, ignored []string) (folders []string) {
	for _, name := range ignored {
		// An environment may ignore its own files, which Git then lists one by one.
		for _, folder := range []string{path.Clean(name), path.Dir(path.Clean(name))} {
			if folder != "." && deps.IsFolder(filepath.Join(root, folder)) {
				folders = append(folders, folder)
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(folders)))
}

func (s *supplier) give(ctx context.Context, name string) error {
	_, absent := s.root.Lstat(name)
	if absent == nil || isCovered(s.record.provided(), name) {
		return nil
	}
	given := deps.Given{
		Name: name, Source: gitwork.RealPath(filepath.Join(s.checkout, name)), At: filepath.Join(s.record.Worktree.Path, name),
	}
	if !paths.Within(s.checkout, given.Source) {
		s.record.Moves = slices.Insert(s.record.Moves, 0, deps.Move{From: given.Source, To: given.At})
	}
	s.record.Provided = append(s.record.Provided, name)
	return s.place(ctx, given, s.root, name)
}

// giveEnvironment is for one that lies outside the checkout, and so has no place in the worktree.
func (s *supplier) giveEnvironment(ctx context.Context, environment string) error {
	const name = "given/environment"
	if err := s.openPrivate(); err != nil {
		return err
	}
	given := deps.Given{Source: environment, At: filepath.Join(s.private.Name(), name)}
	s.record.Moves = slices.Insert(s.record.Moves, 0, deps.Move{From: given.Source, To: given.At})
	return s.place(ctx, given, s.private, name)
}

func (s *supplier) openPrivate() (err error) {
	if s.private != nil {
		return nil
	}
	dir := s.source.m.privateDir(s.record.Worktree.Name())
	if err = os.MkdirAll(dir, 0o700); err == nil {
		s.private, err = os.OpenRoot(dir)
	}
	return err
}

// place puts a gift under a root, in the cheapest way that lets no write reach the user's copy.
func (s *supplier) place(ctx context.Context, given deps.Given, root *os.Root, name string) error {
	gift := deps.Gift{Source: given.Source, At: given.At, Moves: s.record.Moves}
	isLarge := isFolder(given.Source) && deps.Exceeds(given.Source, layerSize)
	if isLarge && s.source.m.AskSandbox(ctx, given.Source).Layers {
		upper := "given/" + strconv.Itoa(len(s.record.Layers))
		s.record.Layers = append(s.record.Layers, layer{Lower: given.Source, At: given.At, Upper: upper})
		s.record.Given = append(s.record.Given, given)
		if err := errors.Join(s.openPrivate(), root.MkdirAll(name, 0o777)); err != nil {
			return err
		}
		return s.noteFailure(given, gift.Patch(ctx, s.private, upper))
	}
	if !deps.IsFolder(given.Source) && deps.Exceeds(given.Source, linkSize) {
		s.record.Links = append(s.record.Links, name)
		s.note("%q is too large to copy, so it is a read-only link", name)
		return errors.Join(root.MkdirAll(path.Dir(name), 0o777), root.Symlink(given.Source, name))
	}
	s.record.Given = append(s.record.Given, given)
	return s.noteFailure(given, gift.Copy(ctx, root, name))
}

// noteFailure lets a worktree do without a file that it may not read, or a link that Windows will not make.
// Any other failure, such as a full disk, would leave a check to fail for no fault of the task's.
func (s *supplier) noteFailure(given deps.Given, err error) error {
	var linkErr *os.LinkError
	if errors.Is(err, os.ErrPermission) || errors.Is(err, os.ErrNotExist) || errors.As(err, &linkErr) {
		s.note("%q was not copied whole: %s", given.Source, firstLine(err.Error()))
		return nil
	}
	return err
}

func isFolder(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.IsDir()
}

// include copies ignored files. What the worktree already has, tracked or given, stays as it is.
func (s *supplier) include(ctx context.Context, names []string) {
	provided := s.record.provided()
	for _, name := range names {
		if isCovered(provided, name) {
			continue
		}
		gift := deps.Gift{
			Source: filepath.Join(s.source.Root(), name), At: filepath.Join(s.record.Worktree.Path, name), Moves: s.record.Moves,
		}
		if err := gift.Copy(ctx, s.root, name); err != nil {
			s.note("%q was not copied whole: %s", name, firstLine(err.Error()))
		}
		s.record.Provided = append(s.record.Provided, name)
	}
}
