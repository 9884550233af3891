package planning

import (
	"context"

	"dshmcp/actors"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/reply"
)

const (
	maxRunningChecks  = 4
	maxTestsChanged   = 10
	checkCommandBytes = 200
)

// RunningChecks asks DSH, which runs them, so that nothing stale is shown after a crash. A busy DSH gives none.
func (p *Planner) RunningChecks(ctx context.Context, planID string) (running []reply.RunningCheck) {
	ctx, cancel := context.WithTimeout(ctx, actors.GlancePatience)
	defer cancel()
	checks, _ := p.Actors.Plugin().RunningChecks(ctx, planID)
	for _, check := range checks[:min(len(checks), maxRunningChecks)] {
		running = append(running, reply.RunningCheck{
			Command: reply.Clip(check.Command, checkCommandBytes), Ms: check.Ms, Tail: reply.ClipStart(brief.Plain(check.Tail), tailBytes/2),
		})
	}
	return running
}

func (d *planDescriber) addChecking(ctx context.Context) {
	d.reply.Checking = d.planner.RunningChecks(ctx, d.record.ID)
	d.reply.Machines = d.planner.StalledMachines(ctx, d.record.ID)
	for len(d.reply.Checking) > 0 && d.roomLeft() < 0 {
		d.reply.Checking = d.reply.Checking[:len(d.reply.Checking)-1]
	}
	for len(d.reply.Machines) > 0 && d.roomLeft() < 0 {
		d.reply.Machines = d.reply.Machines[:len(d.reply.Machines)-1]
	}
}

// addTestsChanged always names the first task, since a caller must not miss that there are some.
func (d *planDescriber) addTestsChanged(ctx context.Context) error {
	tasks, err := d.planner.Store.TestsChanged(ctx, d.record.ID)
	if len(tasks) == 0 {
		return err
	}
	d.reply.Next = "show the user the changed tests; dsh_apply needs acceptTests"
	for i, task := range tasks[:min(len(tasks), maxTestsChanged)] {
		entry := reply.TestsChanged{Name: reply.Clip(task.Name, 200)}
		for _, file := range task.TestsChanged[:min(len(task.TestsChanged), maxPlanFiles)] {
			entry.Files = append(entry.Files, reply.ClipStart(file, 120))
		}
		if i > 0 && len(reply.Encode(entry)) > d.roomLeft()/2 {
			break
		}
		d.reply.TestsChanged = append(d.reply.TestsChanged, entry)
	}
	d.reply.MoreTestsChanged = len(tasks) - len(d.reply.TestsChanged)
	return nil
}
