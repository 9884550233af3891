package checkout

import (
	"context"
	"path"
	"regexp"
	"slices"
	"strings"

	"dshmcp/internal/checkout/gitwork"
)

// Merged is the outcome of a three-way merge. With conflicts, Tree is of use only to a worktree's agent.
type Merged struct {
	Tree      string
	Conflicts []string
}

// Merge joins what task and incoming have each changed since base. It touches no folder. All three are trees.
func (r *Repository) Merge(ctx context.Context, base, task, incoming string) (Merged, error) {
	view, err := r.view()
	if err != nil {
		return Merged{}, err
	}
	defer view.Close()
	tree, conflicts, err := view.Merge(ctx, base, task, incoming)
	return Merged{tree, conflictNames(conflicts)}, err
}

func conflictNames(conflicts []gitwork.Conflict) []string {
	var names []string
	for _, conflict := range conflicts {
		names = append(names, conflict.Name)
	}
	return names
}

const (
	markerPattern = `^(<{7,} ` + gitwork.TaskSide + `|>{7,} ` + gitwork.IncomingSide + `)`
	// A file whose name starts with flagPrefix stands beside one whose conflict cannot be shown by markers.
	// Without it, an agent that did nothing would settle the conflict in its own favour.
	flagPrefix = "dshmcp-conflict."
	flagText   = "The file that this one is named after was deleted, renamed or made a folder on one side, " +
		"and changed on the other.\nLeave it as it should be, then delete this file.\n"
)

// movedAside is how Git names a file whose place the other side has made a folder.
var movedAside = regexp.MustCompile(`~(` + gitwork.TaskSide + `|` + gitwork.IncomingSide + `)(_\d+)?$`)

// HowToSettle tells an agent what to do with the conflicts that a sync has left.
const HowToSettle = "Keep the intent of both sides and remove the conflict markers. A file named " + flagPrefix +
	"NAME holds the other side's version of NAME, or says what happened to it: settle NAME, then delete that file. " +
	"A file named NAME~dshmcp-SIDE was moved aside for a folder: give it a proper name, or delete it."

// Markers lists the files in which a sync's conflicts are still unsettled, of those that differ between two trees.
func (r *Repository) Markers(ctx context.Context, base, tree string) ([]string, error) {
	return withBare(r.objects, func(view *gitwork.View) ([]string, error) {
		edits, err := view.Edits(ctx, base, tree)
		if err != nil {
			return nil, err
		}
		marked, err := view.EditsMatching(ctx, base, tree, markerPattern)
		unsettled := slices.DeleteFunc(edits, func(edit gitwork.Edit) bool {
			isFlag := strings.HasPrefix(path.Base(edit.Name), flagPrefix) || movedAside.MatchString(edit.Name)
			return !edit.New.Exists() || !isFlag && !slices.Contains(marked, edit)
		})
		return gitwork.Names(unsettled), err
	})
}

// mergeForAgent is a merge in which every conflict leaves something that Markers finds.
func (o *openWorktree) mergeForAgent(ctx context.Context, view *gitwork.View, work Contents, onto string) (Merged, error) {
	tree, conflicts, err := view.Merge(ctx, work.Base, work.Tree, onto)
	if err != nil || len(conflicts) == 0 {
		return Merged{Tree: tree}, err
	}
	marked, err := view.EditsMatching(ctx, work.Tree, tree, markerPattern)
	if err != nil {
		return Merged{}, err
	}
	// Markers between two LFS pointers would say nothing about the files.
	pointers, err := view.EditsMatching(ctx, work.Tree, tree, `^oid sha256:[0-9a-f]{64}$`)
	if err != nil {
		return Merged{}, err
	}
	explanation, err := view.Store(ctx, map[string]string{"": flagText})
	if err != nil {
		return Merged{}, err
	}
	entries := map[string]gitwork.Entry{}
	for _, conflict := range conflicts {
		isIt := func(edit gitwork.Edit) bool { return edit.Name == conflict.Name }
		if at := slices.IndexFunc(pointers, isIt); at >= 0 {
			entries[conflict.Name] = pointers[at].Old
		} else if slices.ContainsFunc(marked, isIt) {
			continue
		}
		flag := conflict.Incoming
		if !flag.Exists() || flag.Mode == gitwork.SubmoduleMode {
			flag = explanation[""]
		}
		folder, name := path.Split(conflict.Name)
		entries[folder+flagPrefix+name] = flag
	}
	tree, err = o.patched(ctx, tree, entries)
	return Merged{tree, conflictNames(conflicts)}, err
}
