package display

import (
	"cmp"
	"strings"

	"dshmcp/actors/status"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
)

// Watched writes how each task and plan stood when a wait ended.
func (s *Screen) Watched(watched service.Watched) {
	var cells [][]cell
	for _, task := range watched.Tasks {
		stands := cell{string(task.Status), styleOf(task.Status)}
		if task.NeedsYou {
			stands = cell{stands.text + ": " + needOf(task.State), yellow}
		}
		cells = append(cells, []cell{{ShortID(task.SessionID), dim}, {text: task.TaskName}, stands})
	}
	for _, plan := range watched.Plans {
		stands := cell{string(plan.Status) + ": " + countsOf(plan.Counts), planStyle(plan.Status)}
		cells = append(cells, []cell{{plan.PlanID, dim}, {text: plan.Name}, stands})
	}
	s.table([]column{{title: "ID"}, {title: "NAME", narrowest: 12}, {title: "STATUS"}}, cells)
}

func needOf(state reply.State) string {
	if state.Waiting == nil {
		return state.PendingReason
	}
	return strings.TrimPrefix(state.Waiting.Kind, "user-")
}

// Unsettled says why a wait did not end in outcomes alone, with the commands that would move things on.
func (s *Screen) Unsettled(watched service.Watched) {
	for _, task := range watched.Tasks {
		s.unsettled(task)
	}
	for _, plan := range watched.Plans {
		for _, task := range plan.Asking {
			s.unsettled(task)
		}
		if plan.Reason != "" {
			s.heading(yellow, plan.PlanID, plan.Reason)
		}
		if isPaused := plan.NeedsYou && len(plan.Asking) == 0; isPaused {
			s.Say("  Once that is mended: dshmcp plan --resume %s", plan.PlanID)
		}
	}
	if watched.TimedOut {
		s.Say("Time ran out. Nothing was stopped.")
	}
}

func (s *Screen) unsettled(task service.WatchedTask) {
	if !task.NeedsYou && task.Status != status.Unknown {
		return
	}
	s.heading(bold, "task "+ShortID(task.SessionID), task.TaskName)
	if task.Waiting != nil {
		s.waiting(task.SessionID, task.Waiting)
	} else {
		s.standing(task.State, 0)
	}
}

// Replayed says, if so, that a key was seen before, and how what it started stands.
func (s *Screen) Replayed(replayed bool, current string) {
	if replayed {
		s.Say("That key was used before, so nothing new was started. What it started is %s.",
			cmp.Or(current, string(status.Unknown)))
	}
}
