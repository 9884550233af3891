package hub

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// Silence is counted in the hub's own ticks, and never by a clock: a hub that has slept has heard nobody.
const (
	// awayTicks of it keep new tasks from a machine, and move those that have cost nothing yet.
	awayTicks = 10
	// twinTicks of it let another process take the machine's name.
	twinTicks = 3
)

// maxSlots is the most that the settings max_running and max_checks take.
const maxSlots = 1000

// member is a machine as the hub knows it. All of it is under the hub's lock.
type member struct {
	name string
	// line is nil until the machine has called on the present engine.
	line *line
	// beat is its last. It has no Process until it has been heard.
	beat errand.Beat
	// silence counts the ticks since any beat, and unwellFor those since one without trouble.
	silence, unwellFor int
	// rest is why it gets nothing for restTicks more.
	rest      string
	restTicks int
	// dispatches are its errands, by id.
	dispatches map[string]*dispatch
	isRemoved  bool
	saved      persistence.Standing
}

func (m *member) isAway() bool {
	return m.beat.Process == "" || m.line == nil || m.silence >= awayTicks
}

// canWork is false while even its own tasks have to wait.
func (m *member) canWork() bool { return !m.isAway() && m.beat.Trouble == "" && m.rest == "" }

// stoppage is why one of its errands stands still, if one does.
func (m *member) stoppage() (reason string) {
	for _, d := range m.dispatches {
		reason = max(reason, d.trouble())
	}
	return reason
}

func (h *Hub) isLost(m *member) bool { return m.isRemoved || m.unwellFor >= h.patience }

func (h *Hub) standingOf(m *member) persistence.Standing {
	standing := persistence.Standing{State: persistence.Unwell, Slots: m.beat.Slots, Checks: m.beat.Checks}
	standing.Reason = cmp.Or(m.beat.Trouble, m.rest, m.stoppage())
	switch {
	case m.isAway():
		standing.State, standing.Reason = persistence.Away, "the hub does not hear it"
	case standing.Reason == "":
		standing.State, standing.Reason = persistence.Ready, h.unfitness(m)
	}
	if h.isLost(m) {
		standing.State = persistence.Lost
	}
	return standing
}

// loadMembers takes in the machines that have joined or been removed.
func (h *Hub) loadMembers(ctx context.Context) error {
	h.loading.Lock()
	defer h.loading.Unlock()
	stored, err := h.parts.Store.Machines(ctx)
	if err != nil {
		return err
	}
	patience := int(h.parts.Settings().Patience / h.parts.Tick)
	h.mu.Lock()
	defer h.mu.Unlock()
	h.patience = patience
	former := h.members
	h.members = map[string]*member{}
	for _, machine := range stored {
		m := former[machine.Name]
		if m == nil {
			m = &member{name: machine.Name, dispatches: map[string]*dispatch{}, saved: machine.Standing}
			m.beat.Slots, m.beat.Checks = machine.Slots, machine.Checks
			if machine.State == persistence.Lost {
				m.unwellFor = patience
			}
		}
		h.members[m.name] = m
		delete(former, m.name)
	}
	for _, m := range former {
		m.isRemoved = true
		if m.line != nil {
			go m.line.close()
		}
		m.wakeDispatches()
		h.changed()
	}
	return nil
}

// memberNamed is nil for a machine that has been removed.
func (h *Hub) memberNamed(ctx context.Context, name string) (m *member, err error) {
	find := func() *member {
		h.mu.Lock()
		defer h.mu.Unlock()
		return h.members[name]
	}
	if find() == nil {
		err = h.loadMembers(ctx)
	}
	return find(), err
}

func (m *member) wakeDispatches() {
	for _, d := range m.dispatches {
		pause.Wake(d.wake)
	}
}

func (h *Hub) tick(ctx context.Context, hasSlept bool) {
	news := map[string]persistence.Standing{}
	h.mu.Lock()
	for _, m := range h.members {
		if hasSlept && !h.isLost(m) {
			m.silence, m.unwellFor = 0, 0
		}
		m.silence++
		m.unwellFor++
		if m.restTicks--; m.restTicks <= 0 {
			m.rest = ""
		}
		for _, d := range m.dispatches {
			d.tick()
		}
		m.wakeDispatches()
		if standing := h.standingOf(m); standing != m.saved {
			m.saved, news[m.name] = standing, standing
		}
	}
	hasRoom := h.tickTrips() || len(news) > 0
	changed := h.changed
	h.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(news)) {
		h.warn("a machine's state was not stored", h.parts.Store.SaveStanding(ctx, name, news[name]))
	}
	if hasRoom {
		changed()
	}
}

// hear takes a beat from a machine's own account.
func (h *Hub) hear(m *member, beat errand.Beat) (errand.Welcome, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	isNew := beat.Process != m.beat.Process
	if isNew && m.beat.Process != "" && m.silence < twinTicks {
		return errand.Welcome{}, &bridge.Refusal{Code: errand.Twin, Message: "another process is at work as the machine " +
			m.name + "; each machine needs a DSH home and a token of its own"}
	}
	if isNew {
		// Whoever has started it again may have mended it.
		m.rest = ""
		h.forgetFitness(m)
	}
	beat.Slots, beat.Checks, beat.Trouble = min(beat.Slots, maxSlots), min(beat.Checks, maxSlots), clip(beat.Trouble)
	hasChanged := m.isAway() || beat != m.beat
	m.beat, m.silence = beat, 0
	if beat.Trouble == "" {
		m.unwellFor = 0
	}
	if hasChanged {
		h.changed()
	}
	return errand.Welcome{Name: m.name, Shares: h.shares()}, nil
}

// layOff keeps all work from a machine whose DSH can serve no task. Only a task can show that this has passed.
func (h *Hub) layOff(m *member, reason string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	// A task that has been paid for tries three times, so that it moves after the usual patience.
	m.rest, m.restTicks = clip(reason), h.patience/3
}

// clip bounds a machine's words.
func clip(text string) string { return reply.Clip(text, 600) }
