package planning

import (
	"context"
	"slices"

	"dshmcp/actors/plans"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// What a plan's caller is told of the pool.

const maxStalledMachines = 4

// MachineOf names the machine that has or had a task. The hub goes without saying where there is no other.
func MachineOf(task schedule.Task, isPooled bool) string {
	if task.Machine == schedule.Hub && isPooled && task.Round > 0 && !task.Unplaced {
		return persistence.HubName
	}
	return task.Machine
}

// StalledMachines are those on which tasks of a plan's are waiting.
func (p *Planner) StalledMachines(ctx context.Context, planID string) []reply.Machine {
	listed, err := p.Machines.List(ctx, planID)
	p.warn("the pool's machines were not read", err)
	listed = slices.DeleteFunc(listed, func(machine reply.Machine) bool {
		return machine.Tasks == 0 || machine.State == persistence.Ready
	})
	for i := range listed {
		listed[i].Reason = reply.Clip(listed[i].Reason, checkCommandBytes)
	}
	return listed[:min(len(listed), maxStalledMachines)]
}

// noteOnStaying says why a plan, or a part of it, will use no other machine. A home with no pool is told nothing.
func (p *Planner) noteOnStaying(ctx context.Context, d *planDraft, amended schedule.Amended) []string {
	if d.Spec.Local || p.Config.PoolListen == "" && !p.Machines.IsInUse(ctx) {
		return nil
	}
	const stays = "the plan stays on this machine, since "
	switch {
	case d.New != nil && d.repository == nil:
		return []string{stays + "its workspace is in no Git repository"}
	case d.New != nil:
		why, err := d.repository.OnlyHere(ctx, d.New.Header.Start, plans.SuppliesOf(d.New.Terms))
		p.warn("a plan's repository was not looked at", err)
		if why != "" {
			return []string{stays + why}
		}
	}
	if len(amended.InWorkspace) == 0 {
		return nil
	}
	return []string{"these tasks stay on this machine, since they have no worktree: " + reply.Clip(brief.List(amended.InWorkspace), reasonBytes)}
}
