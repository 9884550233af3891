package changes

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// bodyBytes bounds what a commit's message has of an agent's answer.
const bodyBytes = 4000

// contribution is what one task or plan gives to a branch.
type contribution struct {
	id, workspace string
	// owner remembers the branch, with the version of its work.
	owner, version string
	// start is the commit that the work began at.
	start   string
	patches []checkout.Patch
	// plan is set if the work is a plan's, whose check then guards the branch.
	plan  *planstore.Record
	notes []string
}

func (c *applying) contributionOf(ctx context.Context, id string) (contribution, error) {
	if planstore.IsID(id) {
		record, err := c.plans.Resolve(ctx, id)
		if err == nil {
			err = c.checkPlan(ctx, record)
		}
		if err != nil {
			return contribution{}, err
		}
		return c.contributionOfPlan(ctx, record)
	}
	task, err := c.store.Resolve(ctx, id)
	if err != nil {
		return contribution{}, err
	}
	worktree, err := c.actors.RestingWorktree(ctx, task)
	if err == nil {
		err = c.checkDeliverable(ctx, worktree, c.Force)
	}
	if err == nil && !c.AcceptTests {
		err = c.refuseChangedTestsOf(ctx, task.SessionID)
	}
	if err != nil {
		return contribution{}, err
	}
	part := contribution{id: task.SessionID, workspace: worktree.RepositoryRoot, owner: worktree.Name(), start: worktree.BaseCommit}
	planID, inPlan, err := c.plans.OwnerOf(ctx, task.SessionID)
	if err != nil {
		return part, err
	}
	if len(inPlan.Landed) > 0 && inPlan.Status == schedule.Completed {
		record, err := c.plans.Resolve(ctx, planID)
		if err != nil {
			return part, err
		}
		part.plan, part.version = &record, inPlan.Tree
		part.patches, err = c.patchesOf(ctx, planID, part.owner, []schedule.Task{inPlan})
		return part, err
	}
	work, err := c.git.WorkOf(ctx, worktree.Worktree)
	last, _ := worktree.Snapshot.Current()
	part.version, part.notes = work.Tree, slices.Concat(work.Notes, work.LeftBehind())
	part.patches = []checkout.Patch{{
		Owner: part.owner, Task: part.id, Change: checkout.Change{From: work.Base, To: work.Tree},
		Message: commitMessage(plan.SubjectOf(task.Name), last.Text),
	}}
	return part, err
}

func (c *applying) contributionOfPlan(ctx context.Context, record planstore.Record) (contribution, error) {
	part := contribution{
		id: record.ID, workspace: record.Terms.Workspace, owner: record.ID, version: record.Header.Head,
		start: record.Header.Start, plan: &record, notes: notesOnPart(record.Header),
	}
	if record.Header.Discarded.HeadTree != "" {
		return part, errors.New("the plan was discarded, and its commits with it")
	}
	tasks, err := c.plans.Tasks(ctx, record.ID)
	if err == nil {
		part.patches, err = c.patchesOf(ctx, record.ID, record.ID, tasks)
	}
	return part, err
}

// patchesOf gives what some of a plan's tasks have on its head, in the order in which it landed.
func (k *Keeper) patchesOf(ctx context.Context, planID, owner string, tasks []schedule.Task) ([]checkout.Patch, error) {
	byOrder := map[int]checkout.Patch{}
	for _, task := range tasks {
		if len(task.Landed) == 0 {
			continue
		}
		submitted, err := k.plans.Submitted(ctx, planID, task.Group)
		if err != nil {
			return nil, err
		}
		answer, err := k.plans.Answer(ctx, planID, task.Position)
		if err != nil {
			return nil, err
		}
		for _, change := range task.Landed {
			byOrder[change.Order] = checkout.Patch{
				Owner: owner, Task: task.SessionID, Change: checkout.Change{From: change.From, To: change.To},
				Message: commitMessage(submitted.SubjectFor(task.Item), answer.Output),
			}
		}
	}
	var patches []checkout.Patch
	for _, order := range slices.Sorted(maps.Keys(byOrder)) {
		patches = append(patches, byOrder[order])
	}
	return patches, nil
}

// commitMessage keeps out the control characters, which git log would pass on to a terminal.
func commitMessage(subject, answer string) string {
	printable := func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}
	message := subject + "\n\n" + reply.Clip(strings.TrimSpace(brief.Plain(answer)), bodyBytes)
	return strings.TrimSpace(strings.Map(printable, message)) + "\n"
}
