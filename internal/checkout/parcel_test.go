package checkout

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// farMachine has a home of its own, and a clone that it got from a hub by bundle.
func farMachine(t *testing.T, hub *world) (machine *world, head string) {
	t.Helper()
	needsUnix(t, gitsOwnPaths)
	source := hub.repository()
	head = must(source.Commit(t.Context(), "HEAD"))
	clone := must(CloneIn(t.TempDir(), "plan-1", source.Origin()))
	machine = &world{newManager(t.TempDir()), t, clone.Workspace()}
	must(0, machine.Update(t.Context(), clone, []string{head}, func(ctx context.Context, had []string, to *os.File) error {
		return source.Bundle(ctx, to, []string{head}, had)
	}))
	return machine, head
}

// packed runs a script in a new worktree, and returns the parcel of its work.
func (w *world) packed(onto, script string) (parcel []byte, tree string) {
	worktree := w.task(script)
	work := must(w.Snapshot(w.t.Context(), worktree))
	var file bytes.Buffer
	must(0, w.Pack(w.t.Context(), &file, worktree, onto, work))
	return file.Bytes(), work.Tree
}

func asFile(data []byte) *io.SectionReader {
	return io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data)))
}

func TestAParcelBringsWorkAndPlainIgnoredFilesHome(t *testing.T) {
	t.Parallel()
	hub := newWorld(t)
	machine, head := farMachine(t, hub)
	secret := filepath.Join(t.TempDir(), "secret")
	data, tree := machine.packed(head, "echo key >"+secret+"; echo new >>b; rm sub/c; echo found >audit.log; ln -s "+secret+" link.log")

	repository := hub.repository()
	parcel := must(repository.Unpack(t.Context(), asFile(data), "plan-1", head, tree))
	copied := must(repository.AddCopy(t.Context(), parcel, "task", "plan-1"))
	equal(t, "the copy", "a\naudit.log\nb\nb\nnew\nfound\n", sh(t, copied.Path, "ls; cat b audit.log"))
	equal(t, "the user's checkout", "", hub.user("git status --porcelain"))
}

func TestAParcelThatIsNotSoundIsRefused(t *testing.T) {
	t.Parallel()
	hub := newWorld(t)
	machine, head := farMachine(t, hub)
	sound, tree := machine.packed(head, "seq 5000 >>b")
	bundle := must(fs.ReadFile(must(zip.NewReader(asFile(sound), int64(len(sound)))), bundleInParcel))
	flipped := bytes.Clone(bundle)
	flipped[len(flipped)/2] ^= 0xff

	zipped := func(bundle []byte, others ...*zip.FileHeader) []byte {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		must(must(archive.Create(bundleInParcel)).Write(bundle))
		for _, header := range others {
			must(archive.CreateRaw(header))
		}
		must(0, archive.Close())
		return file.Bytes()
	}
	link := &zip.FileHeader{Name: "outputs/a.log"}
	link.SetMode(fs.ModeSymlink)
	for _, c := range []struct {
		name string
		data []byte
		tree string
	}{
		{"cut short", sound[:len(sound)/2], tree},
		{"a changed byte", zipped(flipped), tree},
		{"half a bundle", zipped(bundle[:len(bundle)/2]), tree},
		{"a link", zipped(bundle, link), tree},
		{"a huge file", zipped(bundle, &zip.FileHeader{Name: "outputs/a.log", UncompressedSize64: 1 << 40}), tree},
		{"another tree", sound, strings.Repeat("1", len(tree))},
		{"an option for a tree", sound, "--all"},
	} {
		if _, err := hub.repository().Unpack(t.Context(), asFile(c.data), "plan-1", head, c.tree); !errors.Is(err, ErrDamaged) {
			t.Errorf("%s: got %v", c.name, err)
		}
	}
	must(hub.repository().Unpack(t.Context(), asFile(sound), "plan-1", head, tree))
	equal(t, "the repository's faults", "", hub.user("git fsck --no-dangling --no-progress"))
}

func TestChangesOverTheLimitAreNotPacked(t *testing.T) {
	t.Parallel()
	machine, head := farMachine(t, newWorld(t))
	worktree := machine.task("head -c 135000000 /dev/urandom >big")
	err := machine.Pack(t.Context(), io.Discard, worktree, head, must(machine.Snapshot(t.Context(), worktree)))
	if !errors.Is(err, ErrTooLarge) {
		t.Errorf("got %v", err)
	}
}

func TestWhatKeepsAPlanOnTheHub(t *testing.T) {
	t.Parallel()
	const installed = "echo node_modules >>.gitignore; echo {} >package.json; git add .; git commit -qm npm; mkdir -p node_modules/a; " +
		"touch node_modules/a/index.js"
	for _, c := range []struct {
		script   string
		supplies Supplies
		want     string
	}{
		{"touch stray.log", Supplies{}, ""},
		{installed, Supplies{}, "node_modules"},
		{installed, Supplies{HasSetup: true}, ""},
		{"touch data.log", Supplies{Link: []string{"data.log"}, HasSetup: true}, "data.log"},
		{"touch data.log; echo data.log >.worktreeinclude", Supplies{}, "data.log"},
		{"git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),lib; git commit -qm lib", Supplies{}, "submodules"},
	} {
		w := newWorld(t)
		w.user(c.script)
		repository := w.repository()
		says(t, must(repository.OnlyHere(t.Context(), must(repository.Commit(t.Context(), "HEAD")), c.supplies)), c.want)
	}
}
