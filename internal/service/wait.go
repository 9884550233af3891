package service

import (
	"context"
	"slices"

	"dshmcp/actors"
)

// Wait is a wait on many tasks.
type Wait struct {
	SessionIDs []string `json:"sessionIds" trim:"yes" split:"yes" doc:"Default: your tasks that are unfinished or have news."`
	Until      string   `json:"until" enum:"any,all" doc:"any (default): first news. all: every task ended, or one needs you."`
	TimeoutMs  *int64   `json:"timeoutMs" doc:"Default and cap 600000; 0 checks once."`
}

// Updates are the tasks that have news.
type Updates struct {
	Tasks []*Update `json:"tasks"`
	// Remaining counts the tasks that a later wait can still report.
	Remaining int `json:"remaining"`
}

// Wait waits on many tasks at once, and returns at once if there is nothing to wait for.
func (s *Service) Wait(ctx context.Context, caller string, w Wait) (Updates, *Delivery, error) {
	sessionIDs, err := s.waitSet(ctx, caller, w.SessionIDs)
	delivery := &Delivery{service: s, caller: caller}
	if err != nil || len(sessionIDs) == 0 {
		return Updates{Tasks: []*Update{}}, delivery, err
	}
	// open has an entry for each task read in time: whether anything of it is still to be told.
	var open map[string]bool
	var items, news []item
	followed := map[string]bool{}
	err = s.await(ctx, sessionIDs, waitTimeout(w.TimeoutMs), func(waiter *waiter, snapshots []*actors.Snapshot) (bool, error) {
		items, news, open = nil, nil, make(map[string]bool, len(snapshots))
		unread := len(snapshots) < len(sessionIDs)
		unended, unsettled, urgent := unread, unread, false
		for _, snapshot := range snapshots {
			open[snapshot.Task.SessionID] = false
			for _, it := range itemsOf(snapshot, caller, followed) {
				items = append(items, it)
				unended, unsettled = unended || !it.request.Over(), unsettled || !it.settled()
				if excused := waiter.excused(it); it.hasNews() && (!excused || len(it.unread) > 0) {
					news, urgent = append(news, it), urgent || it.urgent()
				}
			}
		}
		return !unsettled || urgent || len(news) > 0 && (w.Until != "all" || !unended), nil
	})
	if err != nil {
		return Updates{}, nil, err
	}

	updates := s.hand(items, news, delivery, open)
	if len(w.SessionIDs) == 0 {
		// Tasks that were delegated during the wait count too.
		if now, err := s.Store.OpenTasks(ctx, caller); err == nil {
			sessionIDs = slices.Compact(slices.Sorted(slices.Values(append(now, sessionIDs...))))
		}
	}
	for _, sessionID := range sessionIDs {
		if stillOpen, read := open[sessionID]; stillOpen || !read {
			updates.Remaining++
		}
	}
	return updates, delivery, nil
}

func (s *Service) waitSet(ctx context.Context, caller string, given []string) (sessionIDs []string, err error) {
	if len(given) == 0 {
		// A model may send its delegations and its wait together.
		s.delegating.await(ctx, caller)
		return s.Store.OpenTasks(ctx, caller)
	}
	seen := map[string]bool{}
	for _, id := range given {
		task, err := s.Resolve(ctx, id)
		if err != nil {
			return nil, err
		}
		if !seen[task.SessionID] {
			seen[task.SessionID], sessionIDs = true, append(sessionIDs, task.SessionID)
		}
	}
	return sessionIDs, nil
}

// itemsOf returns the requests of a task that concern a caller: its own that are
// not done, any that is unfinished, and the newest. followed keeps them for the whole wait.
func itemsOf(snapshot *actors.Snapshot, caller string, followed map[string]bool) (items []item) {
	cursor := snapshot.Cursors[caller]
	requests := snapshot.Requests
	if len(requests) == 0 {
		requests = []actors.Request{unlogged(snapshot)}
	}
	held := false
	for i, request := range requests {
		told, known := cursor.Marks[request.Record.ID]
		key := snapshot.Task.SessionID + " " + request.Record.ID
		if followed[key] = followed[key] || known && !told.Done || !request.Over() || i == len(requests)-1; !followed[key] {
			continue
		}
		// A question holds up every request behind it, and is told once.
		if held {
			request.Waits = nil
		}
		held = held || len(request.Waits) > 0
		items = append(items, newItem(snapshot, request, told, cursor.MessageSeq))
	}
	// The task's reports ride on its first request with news, else on the one now at work.
	carrier := slices.IndexFunc(items, item.changed)
	if carrier < 0 {
		carrier = slices.IndexFunc(items, func(it item) bool { return !it.request.Over() })
	}
	if carrier < 0 {
		carrier = len(items) - 1
	}
	for i := range items {
		if i != carrier {
			items[i].unread = nil
		}
	}
	return items
}

// hand fits the news into a reply, records what the caller will then know, and notes which tasks stay open.
func (s *Service) hand(items, news []item, delivery *Delivery, open map[string]bool) Updates {
	// What needs an answer must not be the part that is left for later.
	slices.SortStableFunc(news, func(a, b item) int { return rank(b) - rank(a) })
	type key struct{ sessionID, requestID string }
	given := map[key]*Update{}
	reply := Updates{Tasks: []*Update{}}
	for i, update := range fit(news, s.Config.MaxReplyBytes-len(`{"tasks":[],"remaining":0000000}`), true) {
		if news[i].changed() || len(update.Messages) > 0 {
			given[key{update.SessionID, update.RequestID}], reply.Tasks = update, append(reply.Tasks, update)
		}
	}
	position := map[string]*Update{}
	for _, it := range items {
		sessionID := it.snapshot.Task.SessionID
		update, mark, seq := given[key{sessionID, it.request.Record.ID}], it.told, it.after
		if update != nil || !it.changed() {
			mark = it.mark()
		}
		if update != nil {
			seq = update.NextMessageSeq
		}
		if _, known := it.snapshot.Cursors[delivery.caller].Marks[it.request.Record.ID]; !known || update != nil || mark != it.told {
			delivery.record(it, mark, seq)
		}
		if len(it.unread) > 0 {
			position[sessionID] = &Update{NextMessageSeq: seq, HasMoreMessages: seq < it.snapshot.Mailbox.LastSeq()}
			open[sessionID] = open[sessionID] || position[sessionID].HasMoreMessages
		}
		open[sessionID] = open[sessionID] || !mark.Done
	}
	for _, update := range reply.Tasks {
		if shared := position[update.SessionID]; shared != nil {
			update.NextMessageSeq, update.HasMoreMessages = shared.NextMessageSeq, shared.HasMoreMessages
		}
	}
	return reply
}

func rank(it item) int {
	if it.urgent() {
		return 1
	}
	return 0
}
