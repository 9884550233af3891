package service

import (
	"context"
	"time"

	"dshmcp/actors/news"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// leastRetellingRoom holds any outcome, with the start of its text.
const leastRetellingRoom = 3000

// withOwed lends what this process owes to a caller. For one that cannot be shared it does nothing.
func (s *Service) withOwed(caller string, use func(*news.Owed)) {
	if !news.MayBeShared(caller) {
		return
	}
	s.owing.Lock()
	defer s.owing.Unlock()
	if s.owed[caller] == nil {
		s.owed[caller] = &news.Owed{}
	}
	use(s.owed[caller])
}

// Owe notes a delegation of a caller that may be shared.
func (s *Service) Owe(caller string, outcome news.OwedOutcome) {
	s.withOwed(caller, func(owed *news.Owed) { owed.Add(outcome) })
}

// hold is the actors' Await, and notes which outcomes this process tells.
func (s *Service) hold(ctx context.Context, query news.Query) (reply.Updates, []persistence.Telling, error) {
	s.withOwed(query.Caller, (*news.Owed).WaitBegan)
	updates, tellings, err := s.actors.Await(ctx, query)
	s.withOwed(query.Caller, func(owed *news.Owed) { owed.WaitEnded(outcomesIn(updates), time.Now()) })
	return updates, tellings, err
}

func outcomesIn(updates reply.Updates) (keys []string) {
	for _, update := range updates.Tasks {
		if update.Status.Final() {
			keys = append(keys, update.RequestID)
		}
	}
	for _, plan := range updates.PlanNews {
		if plan.Header.Status.Final() {
			keys = append(keys, plan.ID)
		}
	}
	return keys
}

// addOwed adds to a wait's last reply the outcomes that another conversation may have taken.
func (s *Service) addOwed(ctx context.Context, query news.Query, updates *reply.Updates, delivery *persistence.Told) {
	hasNews := len(updates.Tasks)+len(updates.Plans) > 0
	var due []news.OwedOutcome
	s.withOwed(query.Caller, func(owed *news.Owed) { due = owed.Due(query, hasNews, time.Now()) })
	for i, outcome := range due {
		used := len(reply.Encode(updates)) + len(`,"plans":[],"elsewhere":0000000`)
		if s.Room(ctx)-used < leastRetellingRoom {
			if outcome.Sharing == news.SharedByProcesses {
				updates.Remaining = len(due) - i
			} else {
				updates.Elsewhere = len(due) - i // the next wait would only begin again with the newest
			}
			return
		}
		tellings, err := s.retell(ctx, query.Caller, outcome, used, updates)
		s.warn("an outcome that another conversation took was not told again", err)
		delivery.Tellings = append(delivery.Tellings, tellings...)
		if ctx.Err() == nil {
			// Also after an error, such as for a task that was pruned, or every later wait would try again.
			s.withOwed(query.Caller, func(owed *news.Owed) { owed.NoteTold(outcome.Key(), time.Now()) })
		}
	}
}

// retell polls once, since a poll says how its request stands even if that is no news.
func (s *Service) retell(
	ctx context.Context, caller string, outcome news.OwedOutcome, used int, updates *reply.Updates,
) ([]persistence.Telling, error) {
	once := new(int64(0))
	if planstore.IsID(outcome.Subject) {
		polled, delivery, err := s.PollPlan(ctx, caller, outcome.Subject, once, used)
		if err == nil {
			polled.Repeated = true
			updates.Plans, updates.Tasks = append(updates.Plans, polled.Plan), append(updates.Tasks, polled.Tasks...)
		}
		return delivery.Tellings, err
	}
	poll := Poll{
		SessionID: outcome.Subject, RequestID: &outcome.RequestID, AfterMessageSeq: &outcome.AfterMessageSeq, TimeoutMs: once,
	}
	polled, delivery, err := s.Poll(ctx, caller, poll, used)
	if err == nil {
		polled.Repeated = true
		updates.Tasks = append(updates.Tasks, polled)
	}
	return delivery.Tellings, err
}
