package service

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/reply"
	"dshmcp/internal/service/listing"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// IDOf returns the id of the task or plan that a person has called by its name. Anything else is returned as it
// was given. MCP callers have no such thing: two of them may well give their tasks the same name.
func (s *Service) IDOf(ctx context.Context, given string) (string, error) {
	given = strings.TrimSpace(given)
	byID, err := s.wholeID(ctx, given)
	if given == "" || err == nil && byID == given {
		return given, nil
	}
	isID := err == nil
	candidates, err := s.named(ctx, given)
	if err != nil || len(candidates) == 0 {
		return given, err
	}
	if isID && !slices.Contains(candidates, byID) {
		candidates = append(candidates, byID)
	}
	if len(candidates) == 1 {
		return candidates[0], nil
	}
	const most = 5
	return "", fmt.Errorf("%q could mean any of %d tasks or plans, such as %s; give its id",
		given, len(candidates), strings.Join(candidates[:min(len(candidates), most)], ", "))
}

// named returns the ids of the plans and tasks with a name, in any letter case.
func (s *Service) named(ctx context.Context, given string) (ids []string, err error) {
	// A name was tidied when it was stored, and perhaps cut short, so the same is done to this one.
	whole, short := reply.GivenName(given, s.config.TitlePrefix), s.taskName(given)
	isIt := func(name string) bool { return strings.EqualFold(name, whole) || strings.EqualFold(name, short) }
	var plans []planstore.Record
	if plans, err = s.Lister.PlansOf(ctx, nil, listing.Filter{}); err != nil {
		return nil, err
	}
	for _, plan := range plans {
		if isIt(plan.Terms.Name) {
			ids = append(ids, plan.ID)
		}
	}
	var tasks []string
	err = s.store.EachTask(ctx, func(task persistence.Task) {
		if isIt(task.Name) {
			tasks = append(tasks, task.SessionID)
		}
	})
	if err != nil || len(ids) == 0 {
		return tasks, err
	}
	// A plan of one task shares its name with that task, and stands for it.
	places, err := s.store.Plans().Places(ctx)
	tasks = slices.DeleteFunc(tasks, func(id string) bool { return slices.Contains(ids, places[id].PlanID) })
	return append(ids, tasks...), err
}
