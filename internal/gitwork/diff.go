package gitwork

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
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

// Changes lists the files that differ between two snapshots, in path order.
// A rename is one file removed and one added.
func Changes(ctx context.Context, objects string, from, to State) ([]FileChange, error) {
	counts, err := compare(ctx, objects, from.Tree, to.Tree, "--numstat", "-z")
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

// Diff returns the unified diff between two snapshots, of at most 64 MiB. The
// text is the same on every call, whatever has happened to the checkout since.
// Lines keep the encoding of their files, which need not be UTF-8.
func Diff(ctx context.Context, objects string, from, to State) (string, error) {
	return compare(ctx, objects, from.Tree, to.Tree, "--patch", "--full-index")
}

// compare reads no attributes, so a task cannot pass off text as binary.
func compare(ctx context.Context, objects, from, to string, format ...string) (string, error) {
	if from == to {
		return "", nil
	}
	s, err := newShadow(objects, len(from) == 2*sha256.Size)
	if err != nil {
		return "", err
	}
	defer s.close()
	s.flags = []string{"-c", "core.attributesFile=/dev/null"}
	args := append([]string{"diff-tree", "-r", "--no-renames", "--no-ext-diff", "--no-textconv"}, format...)
	cmd := s.command(ctx, append(args, "--end-of-options", from, to, "--")...)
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
