package changes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"dshmcp/internal/base/advice"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout"
	"dshmcp/internal/reply"
)

// toBranch makes one branch of all the work that was named, or none.
func (c *applying) toBranch(ctx context.Context) {
	var parts []contribution
	for _, id := range c.SessionIDs {
		part, err := c.contributionOf(ctx, id)
		switch {
		case err != nil:
			c.add(id, checkout.Result{}, err)
		case !slices.ContainsFunc(parts, func(known contribution) bool { return known.id == part.id }):
			parts = append(parts, part)
		}
	}
	if len(c.outcome.Refused) > 0 {
		return
	}
	repository, err := c.git.Open(ctx, parts[0].workspace)
	if err != nil {
		c.add(parts[0].id, checkout.Result{}, err)
		return
	}
	defer repository.Close()
	b := &branching{applying: c, repository: repository, parts: parts, versions: map[string]string{}}
	if culprit, err := b.make(ctx); err != nil {
		c.add(culprit.id, checkout.Result{}, err)
	}
}

// branching is the making of one branch.
type branching struct {
	*applying
	repository *checkout.Repository
	parts      []contribution
	versions   map[string]string
	draft      checkout.Draft
}

// make files a success or a conflict itself. With an error it returns the part that is at fault.
func (b *branching) make(ctx context.Context) (culprit contribution, err error) {
	var patches []checkout.Patch
	for _, part := range b.parts {
		if !paths.Within(b.repository.Root(), part.workspace) {
			return part, fmt.Errorf("it worked in %s, and one branch can only have work of %s", part.workspace, b.repository.Root())
		}
		patches, b.versions[part.owner] = append(patches, part.patches...), part.version
	}
	first := b.parts[0]
	if _, err := b.repository.CheckBranch(ctx, b.Branch, slices.Collect(maps.Keys(b.versions))); err != nil {
		return first, err
	}
	if b.draft, err = b.repository.Draft(ctx, patches); err != nil {
		return first, err
	}
	if len(b.draft.Conflicts) > 0 {
		at := slices.IndexFunc(b.parts, func(part contribution) bool { return part.owner == b.draft.Culprit })
		return b.parts[at], b.fileConflict(ctx, b.parts[at])
	}
	if len(b.draft.Steps) == 0 {
		return first, errors.New("there is no work that your HEAD lacks, so no branch was made")
	}
	for i := range b.parts {
		if err := b.vouchFor(ctx, &b.parts[i]); err != nil {
			return b.parts[i], err
		}
	}
	return first, b.finish(ctx)
}

func restsOnUncommitted(files []string) error {
	return advice.Add(fmt.Errorf("its work rests on your uncommitted changes in %s, which a branch must not have", brief.List(files)),
		"; commit those first")
}

func among(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !slices.Contains(others, name) })
}

func (b *branching) fileConflict(ctx context.Context, part contribution) error {
	uncommitted, err := b.repository.Uncommitted(ctx, part.start)
	if err != nil {
		return err
	}
	if rests := among(b.draft.Conflicts, uncommitted); len(rests) > 0 {
		return restsOnUncommitted(rests)
	}
	if err := b.syncIfAsked(ctx, part); err != nil {
		return err
	}
	b.add(part.id, checkout.Result{Conflicts: b.draft.Conflicts}, nil)
	return nil
}

func (b *branching) syncIfAsked(ctx context.Context, part contribution) error {
	switch {
	case b.OnConflict != "sync" || b.DryRun:
		return nil
	case part.plan != nil:
		return b.sync(ctx, b.repository, *part.plan, "HEAD")
	}
	return errors.New("it conflicts with your HEAD in " + brief.List(b.draft.Conflicts) +
		". A task is synced with the checkout's files, so do that without a branch first")
}

// vouchFor shows that a part's work does without the user's uncommitted files: by its plan's check or,
// with none, by its having left them alone.
func (b *branching) vouchFor(ctx context.Context, part *contribution) error {
	uncommitted, err := b.repository.Uncommitted(ctx, part.start)
	if err != nil {
		return err
	}
	if len(uncommitted) > 0 {
		part.notes = append(part.notes, "the branch has none of your uncommitted work, in "+brief.List(uncommitted))
	}
	if part.plan == nil || !isGuarded(*part.plan) {
		edits, err := b.repository.Edits(ctx, b.draft.Parent, b.draft.Tree)
		if rests := among(uncommitted, checkout.Names(edits)); len(rests) > 0 && !b.Force {
			return restsOnUncommitted(rests)
		}
		return err
	}
	gate := &gate{applying: b.applying, repository: b.repository, record: *part.plan}
	if gate.headTree, err = b.repository.Tree(ctx, part.plan.Header.Head); err != nil {
		return err
	}
	err = gate.around(ctx, func() error { return gate.admit(ctx, b.draft.Tree) })
	part.notes = append(part.notes, gate.notes...)
	red, isRed := errors.AsType[redTogether](err)
	switch {
	case !isRed:
		return err
	case len(uncommitted) > 0 && b.OnConflict != "sync":
		return fmt.Errorf("%w. Without them %s:\n%s", restsOnUncommitted(uncommitted), red.Reason, reply.ClipStart(red.Tail, 600))
	}
	return errors.Join(err, b.syncIfAsked(ctx, *part))
}

func (b *branching) finish(ctx context.Context) error {
	files, err := b.repository.Changes(ctx, b.draft.Parent, b.draft.Tree)
	isNew := true
	if err == nil && !b.DryRun {
		isNew, err = b.repository.MakeBranch(ctx, b.Branch, b.draft, b.versions)
	}
	if err != nil {
		return err
	}
	b.outcome.Branch = &reply.Branch{Name: b.Branch, Commits: len(b.draft.Steps)}
	for _, part := range b.parts {
		result := checkout.Result{Root: b.repository.Root(), Files: files, Already: !isNew, Notes: part.notes}
		if len(b.parts) > 1 {
			result.Files = b.filesOf(ctx, part, files)
		}
		b.add(part.id, result, nil)
		if !b.DryRun {
			b.actors.NoteRead(ctx, part.id)
		}
	}
	return nil
}

// filesOf keeps those of the branch's files that a part has changed.
func (b *branching) filesOf(ctx context.Context, part contribution, files []checkout.FileChange) []checkout.FileChange {
	var own []string
	for _, patch := range part.patches {
		edits, _ := b.repository.Edits(ctx, patch.From, patch.To) // they have just been played
		own = append(own, checkout.Names(edits)...)
	}
	return slices.DeleteFunc(slices.Clone(files), func(file checkout.FileChange) bool { return !slices.Contains(own, file.Path) })
}
