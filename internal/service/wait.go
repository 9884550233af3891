package service

import (
	"cmp"
	"context"
	"os"
	"slices"
	"strings"
	"time"

	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// MaxWait is the default and the cap of a wait.
const MaxWait = 600 * time.Second

func waitTimeout(ms *int64) time.Duration {
	if ms == nil || *ms > MaxWait.Milliseconds() {
		return MaxWait
	}
	return time.Duration(*ms) * time.Millisecond
}

// Poll is a wait on one request.
type Poll struct {
	SessionID       string  `json:"sessionId" required:"yes" trim:"yes"`
	BaselineSeq     *int64  `json:"baselineSeq" min:"-1" doc:"From the receipt. Default: the newest request."`
	RequestID       *string `json:"requestId" trim:"yes" doc:"Instead of baselineSeq."`
	AfterMessageSeq *int64  `json:"afterMessageSeq" doc:"Omit to resume where you left off; 0 replays all reports."`
	TimeoutMs       *int64  `json:"timeoutMs" doc:"Default and cap 600000; 0 checks once. Expiry stops nothing."`
}

func (p Poll) subject() *news.Poll {
	subject := &news.Poll{BaselineSeq: p.BaselineSeq, AfterMessageSeq: p.AfterMessageSeq}
	if p.RequestID == nil {
		return subject
	}
	subject.RequestID = *p.RequestID
	// 0 means the first request, but beside an empty id it comes from a model that fills in every argument.
	if subject.RequestID == "" && p.BaselineSeq != nil && *p.BaselineSeq == 0 {
		subject.BaselineSeq = nil
	}
	return subject
}

// Poll waits until a request has news for the caller, has ended with nothing
// more to come, or time runs out. The reply leaves reserve bytes of the limit free.
func (s *Service) Poll(
	ctx context.Context, caller string, p Poll, reserve int,
) (*reply.Update, persistence.Told, error) {
	task, err := s.store.Resolve(ctx, p.SessionID)
	if err != nil {
		return nil, persistence.Told{}, err
	}
	updates, tellings, err := s.hold(ctx, news.Query{
		Caller:     caller,
		SessionIDs: []string{task.SessionID},
		Poll:       p.subject(),
		Timeout:    waitTimeout(p.TimeoutMs),
		Room:       s.Room(ctx) - reserve,
	})
	if err != nil {
		return nil, persistence.Told{}, err
	}
	updates.Tasks[0].Worktree = s.Lister.Standing(updates.Tasks[0].Worktree)
	return updates.Tasks[0], deliveryOf(updates, tellings), nil
}

// WaitArgs are those of a wait on many tasks.
type WaitArgs struct {
	SessionIDs []string `json:"sessionIds" trim:"yes" split:"yes" doc:"Default: your tasks that are unfinished or have news."`
	Until      string   `json:"until" enum:"any,all" doc:"any (default): first news. all: every task ended, or one needs you."`
	TimeoutMs  *int64   `json:"timeoutMs" doc:"Default and cap 600000; 0 checks once."`
}

// Wait waits on many tasks at once.
func (s *Service) Wait(ctx context.Context, caller string, w WaitArgs) (reply.Updates, persistence.Told, error) {
	return s.wait(ctx, caller, w, false)
}

// WaitOrDetach is Wait, but where that would have to hold, this returns at once with WillWake.
func (s *Service) WaitOrDetach(ctx context.Context, caller string, w WaitArgs) (reply.Updates, persistence.Told, error) {
	return s.wait(ctx, caller, w, true)
}

// Peek holds until a wait with this timeout would return, and takes no news. It reports false
// if that is only because another wait has told the caller everything.
func (s *Service) Peek(ctx context.Context, caller string, w WaitArgs, timeout time.Duration) (isDue bool, err error) {
	query, err := s.queryOf(ctx, caller, w)
	if err != nil {
		return false, err
	}
	query.Peeks, query.Timeout = true, timeout
	updates, _, err := s.actors.Await(ctx, query)
	return updates.Due, err
}

// CheckWait returns the error that a wait's ids would give.
func (s *Service) CheckWait(ctx context.Context, w WaitArgs) error {
	_, _, err := s.resolveAll(ctx, w.SessionIDs)
	return err
}

func (s *Service) queryOf(ctx context.Context, caller string, w WaitArgs) (news.Query, error) {
	sessionIDs, planIDs, err := s.resolveAll(ctx, w.SessionIDs)
	return news.Query{
		Caller:     caller,
		SessionIDs: sessionIDs,
		PlanIDs:    planIDs,
		UntilAll:   w.Until == "all",
		Timeout:    waitTimeout(w.TimeoutMs),
		Room:       s.Room(ctx) - reply.UpdatesFrame,
	}, err
}

func (s *Service) wait(
	ctx context.Context, caller string, w WaitArgs, detaches bool,
) (reply.Updates, persistence.Told, error) {
	query, err := s.queryOf(ctx, caller, w)
	if err != nil {
		return reply.Updates{}, persistence.Told{}, err
	}
	query.Detaches = detaches
	if query.OnOwnTasks() {
		// The wait does this too as it goes on, but too late for its first look at the caller's plans.
		s.warn("a wait did not take in what its caller inherits", s.store.Inherit(ctx, caller))
	}
	updates, delivery, err := s.await(ctx, query)
	if err != nil {
		return reply.Updates{}, persistence.Told{}, err
	}
	for _, update := range updates.Tasks {
		update.Worktree = s.Lister.Standing(update.Worktree)
	}
	if query.OnOwnTasks() && updates.Remaining == 0 {
		// Another process may have taken a delegation of this caller's since the wait last looked.
		updates.Remaining, _ = s.store.CountUndone(ctx, caller)
	}
	if updates.Remaining == 0 {
		s.addOwed(ctx, query, &updates, &delivery)
	}
	if query.OnOwnTasks() && updates.Remaining == 0 && len(updates.Tasks)+len(updates.Plans) == 0 {
		updates.Elsewhere = s.countElsewhere(ctx, caller)
	}
	return updates, delivery, nil
}

// resolveAll returns each task's and each plan's id once, in the order given.
func (s *Service) resolveAll(ctx context.Context, ids []string) (sessionIDs, planIDs []string, err error) {
	seen := map[string]bool{}
	for _, id := range ids {
		if seen[id] {
			continue
		}
		whole, err := s.wholeID(ctx, id)
		switch {
		case err != nil:
			return nil, nil, err
		case seen[whole]:
		case planstore.IsID(whole):
			planIDs = append(planIDs, whole)
		default:
			sessionIDs = append(sessionIDs, whole)
		}
		seen[id], seen[whole] = true, true
	}
	return sessionIDs, planIDs, nil
}

// wholeID finds a task or a plan by an alias or a prefix.
func (s *Service) wholeID(ctx context.Context, id string) (string, error) {
	if planstore.IsID(id) {
		record, err := s.store.Plans().Resolve(ctx, id)
		return record.ID, err
	}
	task, err := s.store.Resolve(ctx, id)
	return task.SessionID, err
}

// countElsewhere counts the open tasks and plans of other callers in, or around, the server's workspace.
func (s *Service) countElsewhere(ctx context.Context, caller string) int {
	untold, err := s.store.Elsewhere(ctx, caller)
	s.warn("other callers' tasks and plans were not counted", err)
	workDir, _ := os.Getwd()
	here, err := paths.Directory("workspace", cmp.Or(s.config.DefaultWorkspace, workDir))
	if err != nil {
		return 0
	}
	open := map[string]bool{}
	for _, task := range untold {
		// Nothing is stored of what these two have been shown, so their tasks count only while they run.
		keepsNoCursor := task.Caller == news.TerminalCaller || task.Caller == news.PromptCaller
		seen := keepsNoCursor && status.Status(task.Status).Final()
		isNear := paths.Within(here, task.Workspace) || paths.Within(task.Workspace, here)
		// A session may follow one that has ended, and an HTTP server's directory says nothing of its clients'.
		if !seen && (isNear || isSession(caller) && isSession(task.Caller)) {
			open[task.Subject] = true
		}
	}
	return len(open)
}

func isSession(caller string) bool { return strings.HasPrefix(caller, news.HTTPCallerPrefix) }

func deliveryOf(updates reply.Updates, tellings []persistence.Telling) persistence.Told {
	repeats := slices.ContainsFunc(updates.Tasks, func(update *reply.Update) bool { return update.Repeated })
	repeats = repeats || slices.ContainsFunc(updates.Plans, func(plan *reply.Plan) bool { return plan.Repeated })
	return persistence.Told{Tellings: tellings, Repeats: repeats}
}
