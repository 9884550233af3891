package actors

import (
	"slices"
	"time"

	"dshmcp/actors/news"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// endPeek answers a wait that only peeks. It holds on while an ordinary wait may take the same news,
// since the caller would then be woken for nothing.
func (c *caller) endPeek(peek *wait, verdict news.Verdict) {
	for _, other := range c.waits {
		if !other.Peeks && other.mayTake(verdict) {
			return
		}
	}
	isEmpty := !verdict.Expired && len(verdict.News)+len(verdict.Plans) == 0
	wasOvertaken := isEmpty && time.Since(peek.overtakenAt) < news.ReadPatience
	c.end(peek, awaited{updates: reply.Updates{Due: !wasOvertaken}}, nil)
}

func (w *wait) mayTake(verdict news.Verdict) bool {
	followsTask := func(item news.Item) bool {
		_, follows := w.subscriptions[item.Task.Record.SessionID]
		return follows
	}
	followsPlan := func(plan news.PlanItem) bool { return slices.Contains(w.PlanIDs, plan.ID) }
	return w.OnOwnTasks() || slices.ContainsFunc(verdict.News, followsTask) ||
		slices.ContainsFunc(verdict.Plans, followsPlan)
}

// refreshPeeks has the peeks look again once another wait has ended, and read afresh what that one told.
func (c *caller) refreshPeeks(told []persistence.Telling) {
	for _, peek := range c.waits {
		if !peek.Peeks {
			continue
		}
		for _, telling := range told {
			if _, follows := peek.subscriptions[telling.Subject]; follows || persistence.IsPlan(telling.Subject) {
				c.readAgain(peek, telling.Subject)
				peek.overtakenAt = time.Now()
			}
		}
		c.markStale(peek)
	}
}
