package planning

import (
	"cmp"
	"context"

	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
)

// What completed tasks have to show besides a merge.

const (
	maxUnchanged   = 5
	unchangedBytes = 200
	maxArtifacts   = 5
)

func (d *planDescriber) addUnchanged(ctx context.Context) error {
	rows, err := d.planner.Store.Unchanged(ctx, d.record.ID)
	for _, row := range rows[:min(len(rows), maxUnchanged)] {
		entry := reply.Unchanged{Name: reply.Clip(row.Task.Name, 200), Output: reply.Clip(row.Output, unchangedBytes)}
		if len(reply.Encode(entry)) < d.roomLeft()/2 {
			d.reply.Unchanged = append(d.reply.Unchanged, entry)
		}
	}
	d.reply.MoreUnchanged = len(rows) - len(d.reply.Unchanged)
	return err
}

func (d *planDescriber) addArtifacts(ctx context.Context) error {
	tasks, err := d.planner.Store.WithArtifacts(ctx, d.record.ID)
	if d.record.Header.Discarded.HeadTree != "" {
		return err
	}
	for _, task := range tasks[:min(len(tasks), maxArtifacts)] {
		entry := ArtifactsOf(task)
		if entry != nil && len(reply.Encode(entry)) < d.roomLeft()/2 {
			d.reply.Artifacts = append(d.reply.Artifacts, *entry)
		}
	}
	d.reply.MoreArtifacts = len(tasks) - len(d.reply.Artifacts)
	return err
}

// ArtifactsOf is nil for a task that has none.
func ArtifactsOf(task schedule.Task) *reply.Artifacts {
	worktree, _ := checkout.DecodeWorktree(cmp.Or(task.Worktree, task.RemoteWorktree))
	if worktree == nil || len(task.Artifacts) == 0 {
		return nil
	}
	entry := &reply.Artifacts{Name: reply.Clip(task.Name, 200), Path: worktree.Path}
	for _, file := range task.Artifacts[:min(len(task.Artifacts), maxPlanFiles)] {
		entry.Files = append(entry.Files, reply.ClipStart(file, 120))
	}
	if task.Tree != "" {
		entry.Note = "its work landed without these, since Git ignores them"
	}
	if task.Worktree == "" {
		entry.Note = "these are on the machine " + task.Machine + ", being too large to send, or links"
	}
	return entry
}
