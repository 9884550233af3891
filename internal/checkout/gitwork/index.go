package gitwork

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Modes of a tree's entries.
const (
	FileMode       = "100644"
	ExecutableMode = "100755"
	SubmoduleMode  = "160000"
	absentMode     = "000000"
)

// Entry is what a tree has under a name. The zero Entry is nothing.
type Entry struct{ Mode, ID string }

// Exists is false of the zero Entry.
func (e Entry) Exists() bool { return e != Entry{} }

func entryOf(mode, id string) Entry {
	if mode == absentMode {
		return Entry{}
	}
	return Entry{mode, id}
}

// Read puts the present content of these files in the view's index, and takes out the gone.
func (v *View) Read(ctx context.Context, names, gone []string) error {
	if err := v.updateIndex(ctx, gone, "--force-remove", "--stdin"); err != nil {
		return err
	}
	return v.updateIndex(ctx, names, "--add", "--remove", "--replace", "--stdin")
}

// Set changes entries of the view's index without looking at any file.
func (v *View) Set(ctx context.Context, entries map[string]Entry) error {
	noID := strings.Repeat("0", 40)
	if v.objects.SHA256 {
		noID = strings.Repeat("0", 64)
	}
	var removals, additions []string
	for name, entry := range entries {
		if entry.Exists() {
			additions = append(additions, entry.Mode+" "+entry.ID+"\t"+name)
		} else {
			removals = append(removals, "0 "+noID+"\t"+name)
		}
	}
	return v.updateIndex(ctx, append(removals, additions...), "--add", "--replace", "--index-info")
}

// Load replaces the view's index with a tree.
func (v *View) Load(ctx context.Context, tree string) error {
	_, err := v.run(ctx, "read-tree", "--no-sparse-checkout", tree)
	return err
}

// Tree stores the view's index as a tree.
func (v *View) Tree(ctx context.Context) (string, error) {
	// A partial clone lacks the blobs that it never checked out.
	return v.run(ctx, "write-tree", "--missing-ok")
}

// Store makes a plain file's entry of each text, by name.
func (v *View) Store(ctx context.Context, texts map[string]string) (map[string]Entry, error) {
	entries := map[string]Entry{}
	if len(texts) == 0 {
		return entries, nil
	}
	var names []string
	var files strings.Builder
	for name, text := range texts {
		file := filepath.Join(v.gitDir, "text-"+strconv.Itoa(len(names)))
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			return nil, err
		}
		names = append(names, name)
		fmt.Fprintln(&files, quotePath(file))
	}
	ids, err := v.feed(ctx, files.String(), "hash-object", "-w", "--no-filters", "--stdin-paths")
	if err != nil {
		return nil, err
	}
	for n, id := range strings.Fields(ids) {
		entries[names[n]] = Entry{FileMode, id}
	}
	return entries, nil
}

// Export writes files of the view's index under dir, in their working form. dir must be empty,
// so that the attributes which decide that form are the index's own.
func (v *View) Export(ctx context.Context, names []string, dir string) error {
	if len(names) == 0 {
		return nil
	}
	writer := v.git
	writer.dir = dir
	writer.env = append(slices.Clone(v.env), "GIT_WORK_TREE="+dir)
	_, err := writer.feed(ctx, strings.Join(names, "\x00"), "checkout-index", "-z", "--stdin")
	return err
}

// Populate fills a new folder and its real index from a commit. It returns what filters complained of.
func (v *View) Populate(ctx context.Context, folder Folder, commit string) (warnings string, err error) {
	_, warnings, err = v.withIndexOf(folder).converse(ctx, "", "read-tree", "--reset", "-u", commit)
	return warnings, err
}

// PopulateChanged follows Populate in a sparse folder. It writes the files outside its rules that have changed
// between two commits.
func (v *View) PopulateChanged(ctx context.Context, folder Folder, from, to string) error {
	edits, err := v.Edits(ctx, from, to)
	edits = slices.DeleteFunc(edits, func(edit Edit) bool {
		_, absent := v.Lstat(edit.Name)
		return !edit.New.Exists() || edit.IsSubmodule() || absent == nil
	})
	if err != nil || len(edits) == 0 {
		return err
	}
	writer, names := v.withIndexOf(folder), strings.Join(Names(edits), "\x00")
	if _, err := writer.feed(ctx, names, "update-index", "-z", "--no-skip-worktree", "--stdin"); err != nil {
		return err
	}
	_, err = writer.feed(ctx, names, "checkout-index", "-z", "-u", "--stdin")
	return err
}

func (v *View) withIndexOf(folder Folder) git {
	writer := v.git
	writer.env = append(slices.Clone(v.env), "GIT_INDEX_FILE="+filepath.Join(folder.GitDir, "index"))
	return writer
}

// Text returns a file of a tree, or "" if it has none.
func (v *View) Text(ctx context.Context, tree, name string) (string, error) {
	id, err := v.resolve(ctx, tree+":"+name)
	if id == "" {
		return "", err
	}
	text, err := v.run(ctx, "cat-file", "blob", id)
	return text + "\n", err
}

// Submodules returns the commit of each submodule of a tree, by path.
func (v *View) Submodules(ctx context.Context, tree string) (map[string]string, error) {
	listing, err := v.run(ctx, "ls-tree", "-r", "-d", "-z", "--full-tree", tree)
	commits := map[string]string{}
	for _, line := range splitNUL(listing) {
		about, name, _ := strings.Cut(line, "\t")
		if commit, found := strings.CutPrefix(about, SubmoduleMode+" commit "); found {
			commits[name] = commit
		}
	}
	return commits, err
}

func (v *View) updateIndex(ctx context.Context, lines []string, args ...string) error {
	if len(lines) == 0 {
		return nil
	}
	_, err := v.feed(ctx, strings.Join(lines, "\x00"), append([]string{"update-index", "-z"}, args...)...)
	return err
}
