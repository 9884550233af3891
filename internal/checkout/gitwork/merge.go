package gitwork

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The names that conflict markers give the two sides of a merge. They are unlike any that a project's own
// files would hold, so that a marker which is left over can be told from a test's fixture.
const (
	TaskSide     = "dshmcp-task"
	IncomingSide = "dshmcp-incoming"
)

// Conflict is a file that a merge could not settle.
type Conflict struct {
	Name string
	// Incoming is the file on that side. It does not exist if that side deleted it.
	Incoming Entry
}

// Merge joins two trees in memory, following renames. With conflicts, the tree holds markers in their text files.
func (v *View) Merge(ctx context.Context, base, task, incoming string) (tree string, conflicts []Conflict, err error) {
	switch {
	case task == base, task == incoming:
		return incoming, nil, nil
	case incoming == base:
		return task, nil, nil
	}
	// Before Git 2.40, only a shared parent can name the base.
	parent, err := v.Commit(ctx, base, "base")
	if err != nil {
		return "", nil, err
	}
	for side, sideTree := range map[string]string{TaskSide: task, IncomingSide: incoming} {
		commit, err := v.Commit(ctx, sideTree, side, parent)
		if err != nil {
			return "", nil, err
		}
		if err := os.WriteFile(filepath.Join(v.gitDir, "refs", side), []byte(commit+"\n"), 0o600); err != nil {
			return "", nil, err
		}
	}
	output, err := v.run(ctx, "merge-tree", "--write-tree", "-z", "--no-messages", TaskSide, IncomingSide)
	tree, stages, _ := strings.Cut(output, "\x00")
	if !answeredNo(err) || tree == "" {
		return tree, nil, err
	}
	return tree, parseConflicts(stages), nil
}

// WithoutSide gives its own name to a file that clashed with a folder, which Git names after its side.
func WithoutSide(name string) string {
	return strings.TrimSuffix(strings.TrimSuffix(name, "~"+TaskSide), "~"+IncomingSide)
}

func parseConflicts(stages string) []Conflict {
	var conflicts []Conflict
	for _, line := range splitNUL(stages) {
		about, name, _ := strings.Cut(line, "\t")
		name = WithoutSide(name)
		at := slices.IndexFunc(conflicts, func(known Conflict) bool { return known.Name == name })
		if at < 0 {
			at = len(conflicts)
			conflicts = append(conflicts, Conflict{Name: name})
		}
		if fields := strings.Fields(about); fields[2] == "3" { // A mode, an object and a stage.
			conflicts[at].Incoming = Entry{fields[0], fields[1]}
		}
	}
	if conflicts == nil { // A folder that was split in two has no one file to blame.
		return []Conflict{{Name: "."}}
	}
	return conflicts
}
