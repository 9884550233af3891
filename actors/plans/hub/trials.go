package hub

import (
	"context"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/plan/schedule"
)

// tryElsewhere has a machine with a free lane judge a commit. It returns nil if none has, and the hub then does.
// Such a verdict only sorts sound work from culprits: what lands is checked here.
func (h *Hub) tryElsewhere(ctx context.Context, a assignment, commit string) *schedule.Checked {
	a.Kind, a.Head = schedule.Try, commit
	m, d := h.takeLane(a)
	if m == nil {
		return nil
	}
	event, _ := h.followCheck(ctx, m, d)
	if checked, isChecked := event.(schedule.Checked); isChecked {
		return &checked
	}
	return nil
}

func (h *Hub) takeLane(a assignment) (chosen *member, d *dispatch) {
	h.mu.Lock()
	defer h.mu.Unlock()
	t := h.trips[a.PlanID]
	if t == nil || a.Terms.Local {
		return nil, nil
	}
	mostFree := 0
	for m, f := range t.fitness {
		if free := m.freeLanes(); f.isOpened && !m.isRemoved && m.canWork() && m.stoppage() == "" && free > mostFree {
			chosen, mostFree = m, free
		}
	}
	if chosen == nil {
		return nil, nil
	}
	a.AlwaysInstalls = h.alwaysInstalls(chosen, a)
	d = newDispatch(errand.Errand{Assignment: a, Origin: *t.origin})
	chosen.add(d)
	return chosen, d
}

func (m *member) freeLanes() int {
	free := m.beat.Checks
	for _, d := range m.dispatches {
		if d.errand.Assignment.Kind == schedule.Try {
			free--
		}
	}
	return free
}
