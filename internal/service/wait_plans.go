package service

import (
	"context"

	"dshmcp/actors/news"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// PlanUpdate is a poll's reply for a plan, with its tasks that need the caller.
type PlanUpdate struct {
	*reply.Plan
	Tasks []*reply.Update `json:"tasks,omitempty"`
}

// PollPlan waits until a plan has news or has ended, one of its tasks needs the caller, or time runs out.
func (s *Service) PollPlan(
	ctx context.Context, caller, id string, timeoutMs *int64, reserve int,
) (*PlanUpdate, persistence.Told, error) {
	record, err := s.store.Plans().Resolve(ctx, id)
	if err != nil {
		return nil, persistence.Told{}, err
	}
	updates, delivery, err := s.await(ctx, news.Query{
		Caller: caller, PlanIDs: []string{record.ID}, PollsPlan: true,
		Timeout: waitTimeout(timeoutMs), Room: s.Room(ctx) - reserve - reply.UpdatesFrame,
	})
	if err != nil {
		return nil, persistence.Told{}, err
	}
	return &PlanUpdate{updates.Plans[0], updates.Tasks}, delivery, nil
}

// await holds a wait, and then describes its plans in the room that its tasks have left.
func (s *Service) await(ctx context.Context, query news.Query) (reply.Updates, persistence.Told, error) {
	updates, tellings, err := s.hold(ctx, query)
	if err != nil {
		return reply.Updates{}, persistence.Told{}, err
	}
	room := query.Room - len(reply.Encode(updates.Tasks)) - len(`,"plans":[]`)
	for i, item := range updates.PlanNews {
		described, err := s.Planner.DescribeNews(ctx, item, room/(len(updates.PlanNews)-i))
		if err != nil {
			s.actors.Disown(tellings)
			return reply.Updates{}, persistence.Told{}, err
		}
		updates.Plans = append(updates.Plans, described)
		room -= len(reply.Encode(described)) + 1
	}
	return updates, deliveryOf(updates, tellings), nil
}
