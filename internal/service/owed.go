package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"dshmcp/actors/news"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

// Conversations that nothing tells apart are one caller, so one's wait can take another's outcome. The process
// that took a delegation therefore notes that it owes the outcome, and tells it again before it says
// that nothing remains.

// Sharing is how a caller may stand for several conversations.
type Sharing int

const (
	// NotShared is one conversation.
	NotShared Sharing = iota
	// SharedByProcesses has a process for each conversation, so an outcome is owed until this process has told it.
	SharedByProcesses
	// SharedByRequests has them all in this process, so an outcome is owed to any wait that finds nothing else.
	SharedByRequests
)

const (
	sharedCallerPrefix = "client "
	// debtLife is how long after its telling an outcome is still owed to other conversations.
	debtLife = time.Hour
	// leastRetellingRoom holds any outcome, with the start of its text.
	leastRetellingRoom = 3000
)

// Debt is the outcome of a request, or of a plan.
type Debt struct {
	Sharing Sharing
	// ID is a task's or a plan's. A plan has none of the rest.
	ID, RequestID   string
	AfterMessageSeq int64
}

func (d Debt) key() string { return cmp.Or(d.RequestID, d.ID) }

// account is what this process owes to one shared caller.
type account struct {
	mu    sync.Mutex
	debts []Debt
	// toldAt is by Debt.key. An outcome can be told before its delegation has returned.
	toldAt map[string]time.Time
	// waits counts the open ones, whose replies may yet settle a debt.
	waits    int
	tidiedAt time.Time
}

// SharedCaller names the caller of a client that says no more of itself than its name.
func SharedCaller(client, dir string) string {
	return fmt.Sprintf("%s%q in %s", sharedCallerPrefix, client, dir)
}

// accountOf gives any other caller one that is thrown away.
func (s *Service) accountOf(caller string) *account {
	fresh := &account{toldAt: map[string]time.Time{}}
	if !strings.HasPrefix(caller, sharedCallerPrefix) {
		return fresh
	}
	kept, _ := s.accounts.LoadOrStore(caller, fresh)
	return kept.(*account)
}

// Owe notes a delegation of a caller that may be shared.
func (s *Service) Owe(caller string, debt Debt) {
	if debt.Sharing == NotShared {
		return
	}
	owed := s.accountOf(caller)
	owed.mu.Lock()
	defer owed.mu.Unlock()
	owed.debts = append(owed.debts, debt)
}

// hold is the actors' Await, and notes which outcomes this process tells.
func (s *Service) hold(ctx context.Context, query news.Query) (reply.Updates, []persistence.Telling, error) {
	owed := s.accountOf(query.Caller)
	owed.mu.Lock()
	owed.waits++
	owed.mu.Unlock()
	updates, tellings, err := s.actors.Await(ctx, query)

	owed.mu.Lock()
	defer owed.mu.Unlock()
	owed.waits--
	for _, update := range updates.Tasks {
		if update.Status.Final() {
			owed.noteTold(update.RequestID)
		}
	}
	for _, plan := range updates.PlanNews {
		if plan.Header.Status.Final() {
			owed.noteTold(plan.ID)
		}
	}
	if time.Since(owed.tidiedAt) > time.Minute {
		owed.dropPaid()
	}
	return updates, tellings, err
}

// noteTold needs a.mu.
func (a *account) noteTold(key string) {
	if _, isTold := a.toldAt[key]; !isTold {
		a.toldAt[key] = time.Now()
	}
}

// dropPaid needs a.mu.
func (a *account) dropPaid() {
	a.tidiedAt = time.Now()
	a.debts = slices.DeleteFunc(a.debts, func(debt Debt) bool {
		toldAt, isTold := a.toldAt[debt.key()]
		return isTold && (debt.Sharing == SharedByProcesses || time.Since(toldAt) > debtLife)
	})
	maps.DeleteFunc(a.toldAt, func(_ string, toldAt time.Time) bool { return time.Since(toldAt) > 2*debtLife })
}

// due returns what a wait owes now that nothing remains for it, newest first.
func (a *account) due(query news.Query, hasNews bool) (debts []Debt) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.dropPaid()
	named := slices.Concat(query.SessionIDs, query.PlanIDs)
	for _, debt := range slices.Backward(a.debts) {
		isDue := !hasNews
		if debt.Sharing == SharedByProcesses {
			isDue = a.waits == 0
		}
		if isDue && (query.OnOwnTasks() || slices.Contains(named, debt.ID)) {
			debts = append(debts, debt)
		}
	}
	return debts
}

// payDebts adds to a wait's last reply the outcomes that another conversation may have taken.
func (s *Service) payDebts(ctx context.Context, query news.Query, updates *reply.Updates, delivery *persistence.Told) {
	owed := s.accountOf(query.Caller)
	debts := owed.due(query, len(updates.Tasks)+len(updates.Plans) > 0)
	for i, debt := range debts {
		used := len(reply.Encode(updates)) + len(`,"plans":[],"elsewhere":0000000`)
		if s.Room(ctx)-used < leastRetellingRoom {
			if debt.Sharing == SharedByProcesses {
				updates.Remaining = len(debts) - i
			} else {
				updates.Elsewhere = len(debts) - i // the next wait would only begin again with the newest
			}
			return
		}
		tellings, err := s.retell(ctx, query.Caller, debt, used, updates)
		s.warn("an outcome that another conversation took was not told again", err)
		delivery.Tellings = append(delivery.Tellings, tellings...)
		if ctx.Err() == nil {
			// Also after an error, such as for a task that was pruned, or every later wait would try again.
			owed.mu.Lock()
			owed.noteTold(debt.key())
			owed.mu.Unlock()
		}
	}
}

// retell polls once, since a poll says how its request stands even if that is no news.
func (s *Service) retell(
	ctx context.Context, caller string, debt Debt, used int, updates *reply.Updates,
) ([]persistence.Telling, error) {
	once := new(int64(0))
	if IsPlanID(debt.ID) {
		polled, delivery, err := s.PollPlan(ctx, caller, debt.ID, once, used)
		if err == nil {
			polled.Repeated = true
			updates.Plans, updates.Tasks = append(updates.Plans, polled.Plan), append(updates.Tasks, polled.Tasks...)
		}
		return delivery.Tellings, err
	}
	poll := Poll{
		SessionID: debt.ID, RequestID: &debt.RequestID, AfterMessageSeq: &debt.AfterMessageSeq, TimeoutMs: once,
	}
	polled, delivery, err := s.Poll(ctx, caller, poll, used)
	if err == nil {
		polled.Repeated = true
		updates.Tasks = append(updates.Tasks, polled)
	}
	return delivery.Tellings, err
}
