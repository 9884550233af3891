package gitwork

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Retain copies what it takes to compare two trees out of the lender, whose `git gc` may drop it.
// The smallest objects go first, up to limit bytes.
func (v *View) Retain(ctx context.Context, from, to string, limit int64, pathspecs ...string) error {
	if from == to {
		return nil
	}
	edits, err := v.edits(ctx, from, to, pathspecs, "-t")
	if err != nil {
		return err
	}
	wanted := []string{from, to}
	for _, edit := range edits {
		for _, entry := range []Entry{edit.Old, edit.New} {
			if entry.Exists() && entry.Mode != SubmoduleMode {
				wanted = append(wanted, entry.ID)
			}
		}
	}
	wanted = slices.DeleteFunc(wanted, func(id string) bool { return Exists(v.objects.loosePath(id)) })
	wanted, err = v.smallest(ctx, wanted, limit)
	if err != nil || len(wanted) == 0 {
		return err
	}
	return v.pipe(ctx, strings.Join(wanted, "\n")+"\n", v.alone())
}

// smallest leaves out the objects that do not exist, and the largest of those that do not fit.
func (v *View) smallest(ctx context.Context, ids []string, limit int64) ([]string, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	listing, err := v.feed(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch-check=%(objectname) %(objectsize)")
	if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	var found []string
	for line := range strings.SplitSeq(listing, "\n") {
		id, answer, _ := strings.Cut(line, " ")
		if size, err := strconv.ParseInt(answer, 10, 64); err == nil {
			sizes[id] = size
			found = append(found, id)
		}
	}
	slices.SortFunc(found, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
	for n, id := range found {
		limit -= sizes[id]
		if limit < 0 {
			return found[:n], nil
		}
	}
	return found, nil
}

// alone is the view without its lender. Git writes no object that it can borrow.
func (v *View) alone() git {
	alone := v.git
	alone.env = append(slices.Clone(v.env), "GIT_ALTERNATE_OBJECT_DIRECTORIES=")
	return alone
}

// Publish copies a commit, and the private objects that it needs, into the lender.
func (v *View) Publish(ctx context.Context, commit string, parents ...string) error {
	revisions := commit + "\n"
	for _, parent := range parents {
		revisions += "^" + parent + "\n"
	}
	return v.pipe(ctx, revisions, inGitDir(v.objects.Lender), "--revs", "--local", "--missing=allow-any")
}

// pipe packs the objects that input names, and has another repository unpack them.
func (v *View) pipe(ctx context.Context, input string, to git, options ...string) error {
	pack := v.command(ctx, append([]string{"pack-objects", "--stdout", "--quiet", "--window=0"}, options...)...)
	unpack := to.command(ctx, "unpack-objects", "-q")
	var packErrors, unpackErrors bytes.Buffer
	pack.Stdin, pack.Stderr, unpack.Stderr = strings.NewReader(input), &packErrors, &unpackErrors
	stream, err := pack.StdoutPipe()
	if err == nil {
		err = pack.Start()
	}
	if err != nil {
		return explain(ctx, "pack-objects", err, &packErrors)
	}
	unpack.Stdin = stream
	unpacked := explain(ctx, "unpack-objects", unpack.Run(), &unpackErrors)
	_ = stream.Close() // Or the packer would wait for ever on an unpacker that failed.
	return errors.Join(unpacked, explain(ctx, "pack-objects", pack.Wait(), &packErrors))
}

// Sweep deletes the private objects that none of these trees leads to. Nothing else may be using the folder.
func (o Objects) Sweep(ctx context.Context, trees []string) error {
	v, err := o.Bare()
	if err != nil {
		return err
	}
	defer v.Close()
	trees = slices.DeleteFunc(slices.Clone(trees), func(id string) bool { return !Exists(o.loosePath(id)) })
	listing, err := v.alone().feed(ctx, strings.Join(append(trees, ""), "\n"),
		"rev-list", "--objects", "--no-object-names", "--missing=allow-any", "--stdin")
	if err != nil {
		return err
	}
	needed := map[string]bool{}
	for id := range strings.FieldsSeq(listing) {
		needed[id] = true
	}
	entries, err := os.ReadDir(o.Dir)
	for _, entry := range entries {
		folder := filepath.Join(o.Dir, entry.Name())
		switch {
		case strings.HasPrefix(entry.Name(), scratchPrefix):
			err = errors.Join(err, os.RemoveAll(folder))
		case len(entry.Name()) == 2:
			err = errors.Join(err, sweepFolder(folder, needed))
		}
	}
	return err
}

func sweepFolder(folder string, needed map[string]bool) error {
	files, err := os.ReadDir(folder)
	for _, file := range files {
		if !needed[filepath.Base(folder)+file.Name()] {
			err = errors.Join(err, os.Remove(filepath.Join(folder, file.Name())))
		}
	}
	return err
}

func (o Objects) loosePath(id string) string { return filepath.Join(o.Dir, id[:2], id[2:]) }
