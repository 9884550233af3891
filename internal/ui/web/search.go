package web

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// search is the words that a person has typed, in lower case.
type search []string

func searchFor(typed string) search { return strings.Fields(strings.ToLower(typed)) }

// finds reports whether each word is in one of the texts.
func (s search) finds(texts ...string) bool {
	whole := strings.ToLower(strings.Join(texts, "\n"))
	return !slices.ContainsFunc(s, func(word string) bool { return !strings.Contains(whole, word) })
}

// words are all that a row shows, so that whatever can be read there can be found.
func (r row) words() string {
	return strings.Join([]string{
		r.SessionID, r.TaskName, r.PlanID, r.PlanName, r.Workspace, string(r.Status), r.Standing.words(),
	}, "\n")
}

func (s standing) words() string {
	return strings.Join([]string{s.Label, s.Note, string(s.Fate)}, "\n")
}

// wordsOfTask are those of a task's row in its plan, with every task that it waits for.
func wordsOfTask(state *schedule.Plan, j *schedule.Task) string {
	words := []string{j.Name, string(j.Status), verdictOn(j), standingOfTask(state, j).words()}
	if j.Status == schedule.Blocked {
		words = append(words, state.Unmet(j)...)
	}
	return strings.Join(words, "\n")
}

// planEntry is one task of a plan, as the board's search knows it.
type planEntry struct {
	position        int
	name, sessionID string
	standing        standing
	words           string
}

// planEntries keeps every plan's tasks from one search to the next, since the page asks every second.
type planEntries struct {
	mu    sync.Mutex
	known map[planstore.Version][]planEntry
}

// of returns the entries by their plan's id.
func (e *planEntries) of(ctx context.Context, store *planstore.Store, plans planIndex) (map[string][]planEntry, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.known == nil {
		e.known = map[planstore.Version][]planEntry{}
	}
	maps.DeleteFunc(e.known, func(version planstore.Version, _ []planEntry) bool {
		return version != versionOf(plans[version.PlanID].Record)
	})
	entries := map[string][]planEntry{}
	for id, plan := range plans {
		version := versionOf(plan.Record)
		if _, known := e.known[version]; !known {
			state, err := store.State(ctx, plan.Record)
			if err != nil {
				return nil, err
			}
			e.known[version] = entriesOf(state)
		}
		entries[id] = e.known[version]
	}
	return entries, nil
}

func versionOf(record planstore.Record) planstore.Version {
	return planstore.Version{PlanID: record.ID, Revision: record.Revision}
}

func entriesOf(state *schedule.Plan) (entries []planEntry) {
	for _, j := range state.Tasks {
		if !j.Replaced {
			entries = append(entries, planEntry{j.Position, j.Name, j.SessionID, standingOfTask(state, j), wordsOfTask(state, j)})
		}
	}
	return entries
}

// among returns the rows that have the words: plans first, then tasks, and last the plans' tasks that have no session.
func (s search) among(rows []row, entries map[string][]planEntry) []row {
	inPlan := map[string]string{}
	for _, all := range entries {
		for _, entry := range all {
			inPlan[entry.sessionID] = entry.words
		}
	}
	var plans, tasks, unstarted []row
	for _, shown := range rows {
		switch own, isPlan := entries[shown.SessionID]; {
		case isPlan:
			unstarted = append(unstarted, s.unstartedOf(shown, own)...)
			if s.finds(shown.words()) {
				plans = append(plans, shown)
			}
		case s.finds(shown.words(), inPlan[shown.SessionID]):
			tasks = append(tasks, shown)
		}
	}
	return slices.Concat(plans, tasks, unstarted)
}

func (s search) unstartedOf(plan row, entries []planEntry) (found []row) {
	for _, entry := range entries {
		if entry.sessionID != "" || !s.finds(plan.SessionID, plan.TaskName, plan.Workspace, entry.words) {
			continue
		}
		task := row{Standing: entry.standing, PlanName: plan.TaskName, Position: &entry.position}
		task.SessionID, task.TaskName, task.Workspace = plan.SessionID, entry.name, plan.Workspace
		found = append(found, task)
	}
	return found
}
