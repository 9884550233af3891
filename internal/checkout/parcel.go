package checkout

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

// A parcel carries a worktree's work from a pool's machine to the hub. It is a ZIP file with a Git bundle, and with
// the ignored files that the agent made.

const (
	bundleInParcel  = "work.bundle"
	outputsInParcel = "outputs"
	// MaxParcelPart bounds the bundle, and again the ignored files.
	MaxParcelPart = 128 << 20
	// MaxParcel leaves room for the files' names.
	MaxParcel = 3 * MaxParcelPart
)

// ErrTooLarge is the refusal of a bundle over MaxParcelPart.
var ErrTooLarge = fmt.Errorf("its changes are over %d MiB, which is more than can be sent to the hub", MaxParcelPart>>20)

// Pack writes a parcel of some Contents of a worktree, for a hub that has a commit. It leaves out the ignored files
// if they are too large.
func (m *Manager) Pack(ctx context.Context, to io.Writer, w Worktree, onto string, work Contents) error {
	o, err := m.openWorktree(ctx, w)
	if err != nil {
		return err
	}
	defer o.Close()
	parcel := zip.NewWriter(to)
	bundle, err := parcel.CreateHeader(&zip.FileHeader{Name: bundleInParcel, Method: zip.Store})
	if err != nil {
		return err
	}
	bounded := &boundedWriter{to: bundle, room: MaxParcelPart}
	_, err = withBare(o.objects, func(view *gitwork.View) (string, error) {
		commit, err := view.Commit(ctx, work.Tree, "Work for the hub", onto)
		if err != nil {
			return "", err
		}
		return commit, view.Bundle(ctx, bounded, []string{commit}, []string{onto})
	})
	if bounded.room < 0 {
		return ErrTooLarge
	}
	if err == nil && len(work.outputs) > 0 {
		err = packOutputs(parcel, o.Path, work.outputs)
	}
	return errors.Join(err, parcel.Close())
}

type boundedWriter struct {
	to   io.Writer
	room int
}

func (b *boundedWriter) Write(data []byte) (int, error) {
	if b.room -= len(data); b.room < 0 {
		return 0, ErrTooLarge
	}
	return b.to.Write(data)
}

// packOutputs reads through a root and takes only plain files, since an agent may have left a link to a secret.
func packOutputs(parcel *zip.Writer, dir string, names []string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	var size int64
	files := map[string]fs.FileInfo{}
	for _, name := range names {
		if info, err := root.Lstat(name); err == nil && info.Mode().IsRegular() {
			files[name], size = info, size+info.Size()
		}
	}
	if size > MaxParcelPart {
		return nil
	}
	for name, info := range files {
		if err := packFile(parcel, root, name, info); err != nil {
			return err
		}
	}
	return nil
}

func packFile(parcel *zip.Writer, root *os.Root, name string, info fs.FileInfo) error {
	file, err := root.Open(name)
	if err != nil {
		return err
	}
	defer file.Close()
	header := &zip.FileHeader{Name: path.Join(outputsInParcel, name), Method: zip.Deflate}
	header.SetMode(info.Mode())
	packed, err := parcel.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(packed, file)
	}
	return err
}

// ErrDamaged marks a parcel that was refused.
var ErrDamaged = errors.New("its bundle is damaged")

// Parcel is one that has been checked, and whose tree the repository now has.
type Parcel struct {
	// Base is the tree that the work began from.
	Base, Tree string
	onto       string
	// outputs is nil if it has no ignored files.
	outputs fs.FS
}

// HasOutputs reports whether it has ignored files.
func (p Parcel) HasOutputs() bool { return p.outputs != nil }

// Unpack takes in a parcel that claims to hold a tree, and has an owner hold that. The file must stay open for
// as long as the Parcel is used. No file stands for no change.
func (r *Repository) Unpack(ctx context.Context, file *io.SectionReader, owner, onto, tree string) (Parcel, error) {
	p := Parcel{Tree: tree, onto: onto}
	view, err := r.objects.Bare()
	if err != nil {
		return p, err
	}
	defer view.Close()
	if p.Base, err = view.TreeOf(ctx, onto); err != nil || file == nil {
		p.Tree = p.Base
		return p, err
	}
	if err := p.unpack(ctx, view, file); err != nil {
		return p, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	return p, r.Hold(ctx, owner, p.Base, p.Tree)
}

func (p *Parcel) unpack(ctx context.Context, view *gitwork.View, file *io.SectionReader) error {
	archive, err := zip.NewReader(file, file.Size())
	if err := errors.Join(err, gitwork.CheckIDs(p.Tree)); err != nil {
		return err
	}
	room := uint64(2 * MaxParcelPart)
	for _, entry := range archive.File {
		if entry.UncompressedSize64 > room || !entry.Mode().IsRegular() {
			return fmt.Errorf("%.100q is too large, or no plain file", entry.Name)
		}
		room -= entry.UncompressedSize64
	}
	bundle, err := archive.Open(bundleInParcel)
	if err != nil {
		return err
	}
	defer bundle.Close()
	if err := view.Unbundle(ctx, bundle); err != nil {
		return err
	}
	if found, err := view.TreeOf(ctx, p.Tree); found != p.Tree {
		return errors.Join(errors.New("it lacks the tree that it should have"), err)
	}
	if len(archive.File) > 1 {
		p.outputs, err = fs.Sub(archive, outputsInParcel)
	}
	return err
}

// AddCopy makes a worktree that is as the parcel's was, but for its dependencies.
func (r *Repository) AddCopy(ctx context.Context, p Parcel, name, owner string) (Worktree, error) {
	w, err := r.AddWorktree(ctx, Spec{Name: name, Start: Start{Commit: p.onto}, Supplies: Supplies{HasSetup: true}, Owner: owner})
	if err != nil {
		return w, err
	}
	// Move puts these in place without following a link of the tree's.
	if p.outputs != nil {
		err = os.CopyFS(asideOf(w), p.outputs)
	}
	if err == nil {
		_, err = r.m.Move(ctx, w, Move{Onto: p.Base, Work: []Change{{From: p.Base, To: p.Tree}}})
	}
	if err != nil {
		err = errors.Join(err, removeTree(asideOf(w)), r.m.Destroy(context.WithoutCancel(ctx), w))
	}
	return w, err
}

// Fingerprint changes with any edit of a worktree's files. It is "" for one that has none.
func (m *Manager) Fingerprint(w Worktree) string {
	var stamps strings.Builder
	for name, info := range filesIn(m.Locate(w).Path, ".") {
		fmt.Fprintln(&stamps, name, stamp(info))
	}
	if stamps.Len() == 0 {
		return ""
	}
	return digest(stamps.String())
}
