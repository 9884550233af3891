package gitwork

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

const maxDiffBytes = 64 << 20

// FileChange counts the lines changed in one file. Path is relative to the
// repository's root, with forward slashes.
type FileChange struct {
	Path    string `json:"path"`
	Added   int    `json:"added"`
	Removed int    `json:"removed"`
	Binary  bool   `json:"binary,omitempty"`
}

// Edit is one name's difference between two trees.
type Edit struct {
	Name     string
	Old, New Entry
}

// IsSubmodule reports whether the name is a submodule on either side.
func (e Edit) IsSubmodule() bool { return e.Old.Mode == SubmoduleMode || e.New.Mode == SubmoduleMode }

// Names lists the edits' names.
func Names(edits []Edit) []string {
	var names []string
	for _, edit := range edits {
		names = append(names, edit.Name)
	}
	return names
}

func diffTree(from, to string, pathspecs []string, options ...string) []string {
	return slices.Concat([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"},
		options, []string{"--end-of-options", from, to, "--"}, pathspecs)
}

// Edits lists what differs between two trees, in path order. A rename is a removal and an addition.
func (v *View) Edits(ctx context.Context, from, to string) ([]Edit, error) {
	return v.edits(ctx, from, to, nil)
}

// EditsMatching lists the edits that add or remove a line which matches an extended regular expression.
func (v *View) EditsMatching(ctx context.Context, from, to, pattern string) ([]Edit, error) {
	return v.edits(ctx, from, to, nil, "--text", "-G"+pattern)
}

func (v *View) edits(ctx context.Context, from, to string, pathspecs []string, options ...string) ([]Edit, error) {
	if from == to {
		return nil, nil
	}
	raw, err := v.run(ctx, diffTree(from, to, pathspecs, append(options, "-z")...)...)
	if err != nil {
		return nil, err
	}
	return parseEdits(raw), nil
}

func parseEdits(raw string) []Edit {
	var edits []Edit
	for pair := range slices.Chunk(splitNUL(raw), 2) {
		fields := strings.Fields(pair[0][1:]) // Two modes, two objects and a status.
		edits = append(edits, Edit{pair[1], entryOf(fields[0], fields[2]), entryOf(fields[1], fields[3])})
	}
	return edits
}

// Staged lists how the view's index differs from a commit.
func (v *View) Staged(ctx context.Context, commit string) ([]Edit, error) {
	raw, err := v.run(ctx, "diff-index", "--cached", "--ita-invisible-in-index", "--no-renames", "-z", commit, "--")
	return parseEdits(raw), err
}

// Renames gives the old name of each file that was renamed between two trees, by its new name.
func (v *View) Renames(ctx context.Context, from, to string) (map[string]string, error) {
	listing, err := v.run(ctx, diffTree(from, to, nil, "-M", "--diff-filter=R", "--name-status", "-z")...)
	if err != nil {
		return nil, err
	}
	oldNames := map[string]string{}
	for rename := range slices.Chunk(splitNUL(listing), 3) {
		oldNames[rename[2]] = rename[1]
	}
	return oldNames, nil
}

// Changes counts the changed lines of each file between two trees, in path order.
// Use a bare view: it reads no attributes, so a task cannot pass off text as binary.
func (v *View) Changes(ctx context.Context, from, to string, pathspecs ...string) ([]FileChange, error) {
	if from == to {
		return nil, nil
	}
	counts, err := v.run(ctx, diffTree(from, to, pathspecs, "--numstat", "-z")...)
	if err != nil {
		return nil, err
	}
	var changes []FileChange
	for _, line := range splitNUL(counts) {
		added, rest, _ := strings.Cut(line, "\t")
		removed, path, _ := strings.Cut(rest, "\t")
		change := FileChange{Path: path, Binary: added == "-"}
		change.Added, _ = strconv.Atoi(added)
		change.Removed, _ = strconv.Atoi(removed)
		changes = append(changes, change)
	}
	return changes, nil
}

// Diff returns the unified diff between two trees, of at most 64 MiB. From a bare view, the text is the same on
// every call. Lines keep the encoding of their files, which need not be UTF-8.
func (v *View) Diff(ctx context.Context, from, to string, pathspecs ...string) (string, error) {
	if from == to {
		return "", nil
	}
	cmd := v.command(ctx, diffTree(from, to, pathspecs, "--patch", "--full-index")...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return "", explain(ctx, "diff-tree", err, &stderr)
	}
	var text strings.Builder
	size, err := io.Copy(&text, io.LimitReader(stdout, maxDiffBytes+1))
	if size > maxDiffBytes {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
		return "", fmt.Errorf("the diff is larger than %d MiB; read the changed files instead", maxDiffBytes>>20)
	}
	if err := explain(ctx, "diff-tree", errors.Join(err, cmd.Wait()), &stderr); err != nil {
		return "", err
	}
	return text.String(), nil
}

// TreeOf returns the tree of a commit or tree id.
func (v *View) TreeOf(ctx context.Context, id string) (string, error) {
	return v.run(ctx, "rev-parse", "--verify", "--end-of-options", id+"^{tree}")
}

// ownAddress is the committer of every commit that dshmcp makes for its own use.
const ownAddress = "dshmcp@localhost"

// Commit stores a commit of a tree. No reference holds it.
func (v *View) Commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", "-m", message}
	for _, parent := range parents {
		args = append(args, "-p", parent)
	}
	author := v.git
	author.flags = []string{"-c", "user.name=dshmcp", "-c", "user.email=" + ownAddress}
	return author.run(ctx, append(args, tree)...)
}
