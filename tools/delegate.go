package tools

import (
	"cmp"
	"context"
	"fmt"

	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/planning"
	"dshmcp/persistence/planstore"
)

const defaultListLimit = 60

func (s *Server) addDelegateTools() {
	svc := s.service
	addTool(s, "dsh_delegate", "Start a DSH task, or send one a further instruction. Returns a receipt; then use "+
		"dsh_wait. Never resend because a task is quiet.",
		drives, s.delegate)
	s.addPlanTool()
	s.addWaitTool()
	addTool(s, "dsh_poll", "Wait for one request's outcome, a report (messages), or a question or approval "+
		"(waiting). pending, running and unknown are not final: poll again. So too while hasMoreMessages.",
		reads, func(ctx context.Context, c *call, args service.Poll) (value any, err error) {
			if planstore.IsID(args.SessionID) {
				value, c.delivery, err = svc.PollPlan(ctx, c.caller, args.SessionID, args.TimeoutMs, 0)
			} else {
				value, c.delivery, err = svc.Poll(ctx, c.caller, args, 0)
			}
			return value, err
		})
	addTool(s, "dsh_read", "Page through an output that was cut, a task's transcript, or a request's diff or commands.",
		reads, plain(svc.Read))
	addTool(s, "dsh_answer", "Answer a waiting user-question. Without takeover, a person must answer in DSH.",
		drives, func(ctx context.Context, c *call, args service.Answers) (any, error) {
			return svc.Answer(ctx, c.caller, args)
		})
	addTool(s, "dsh_approval", "Decide a task's pending approval, or set its policy. allow asks the user by a "+
		"form; auto-approve needs their setting.",
		drives, s.approve)
	addTool(s, "dsh_cancel", "Stop a task's work, subagents and jobs too. Queued requests then run.",
		stops, plain(svc.Cancel))
	s.addWorktreeTools()
	addTool(s, "dsh_list_sessions", "List delegated tasks, latest first, to find one to continue.",
		reads, s.listSessions)
	addTool(s, "dsh_models", "List the models and reasoning efforts that DSH offers.",
		reads, func(ctx context.Context, _ *call, _ struct{}) (any, error) {
			if err := svc.Starter().NeedDSH(ctx); err != nil {
				return nil, err
			}
			catalog, err := svc.Models.Catalog(ctx)
			return catalog.Fit(svc.Room(ctx)), err
		})
}

// plain adapts a service method that needs no caller.
func plain[Args, Reply any](
	method func(context.Context, Args) (Reply, error),
) func(context.Context, *call, Args) (any, error) {
	return func(ctx context.Context, _ *call, args Args) (any, error) { return method(ctx, args) }
}

type delegateArgs struct {
	service.Delegation
	Wait      bool   `json:"wait" doc:"Also wait as dsh_poll does. Default false."`
	TimeoutMs *int64 `json:"timeoutMs" doc:"For wait. Default and cap 600000."`
}

// awaitedReceipt is a receipt and a poll's reply as one flat object.
type awaitedReceipt struct {
	*reply.Update
	AfterMessageSeq int64           `json:"afterMessageSeq"`
	Replayed        bool            `json:"replayed,omitempty"`
	CurrentStatus   status.Status   `json:"currentStatus,omitempty"`
	Worktree        *reply.Checkout `json:"worktree,omitempty"`
	// Directory hides the outcome's, and takes its value once there is one.
	Directory string   `json:"directory,omitempty"`
	Notes     []string `json:"notes,omitempty"`
}

func (s *Server) delegate(ctx context.Context, c *call, args delegateArgs) (any, error) {
	receipt, err := s.service.Delegate(ctx, c.caller, args.Delegation)
	if err == nil && !receipt.Replayed {
		s.service.Owe(c.caller, news.OwedOutcome{
			Sharing: c.sharing, Subject: receipt.SessionID, RequestID: receipt.RequestID,
			AfterMessageSeq: receipt.AfterMessageSeq,
		})
	}
	if err != nil || !args.Wait {
		return receipt, err
	}
	awaited := awaitedReceipt{
		AfterMessageSeq: receipt.AfterMessageSeq, Replayed: receipt.Replayed, CurrentStatus: receipt.CurrentStatus,
		Worktree: receipt.Worktree, Directory: receipt.Directory, Notes: receipt.Notes,
	}
	poll := service.Poll{SessionID: receipt.SessionID, RequestID: &receipt.RequestID, TimeoutMs: args.TimeoutMs}
	awaited.Update, c.delivery, err = s.service.Poll(ctx, c.caller, poll, len(reply.Encode(awaited)))
	if err != nil {
		// An error here would invite a resubmission of a prompt that is running.
		receipt.Notes = append(receipt.Notes, fmt.Sprintf("the wait failed, so poll: %v", err))
		return receipt, nil
	}
	if awaited.Status.Final() {
		awaited.Directory = awaited.Update.Directory
	}
	if awaited.Update.Worktree != nil {
		awaited.Worktree = awaited.Update.Worktree
	}
	if awaited.Replayed {
		awaited.CurrentStatus = awaited.Status
	}
	return awaited, nil
}

type listArgs struct {
	listing.Filter
	Limit *int `json:"limit" min:"1" doc:"Default 60."`
}

type listedSession struct {
	SessionID string          `json:"sessionId"`
	TaskName  string          `json:"taskName"`
	Status    status.Status   `json:"status"`
	Cwd       string          `json:"cwd"`
	Running   bool            `json:"running"`
	UpdatedAt int64           `json:"updatedAt"`
	Model     string          `json:"model"`
	Takeover  bool            `json:"takeover"`
	Worktree  *reply.Checkout `json:"worktree,omitempty"`
}

type sessionList struct {
	// Count is the number of matches, which passes len(Items) when Truncated.
	Count     int             `json:"count"`
	Items     []listedSession `json:"items"`
	Truncated bool            `json:"truncated,omitempty"`
	// Plans are the latest. Their tasks are among the items.
	Plans []planning.ListedPlan `json:"plans,omitempty"`
}

func (s *Server) listSessions(ctx context.Context, _ *call, args listArgs) (any, error) {
	rows, err := s.service.Lister.List(ctx, args.Filter)
	limit := defaultListLimit
	if args.Limit != nil {
		limit = *args.Limit
	}
	list := sessionList{Count: len(rows), Items: []listedSession{}, Truncated: true}
	plans, plansErr := s.service.Lister.PlansOf(ctx, nil, args.Filter)
	err = cmp.Or(err, plansErr)
	list.Plans = planning.Latest(plans, s.service.Room(ctx)/2)
	room := s.service.Room(ctx) - len(reply.Encode(list))
	for _, row := range rows[:min(limit, len(rows))] {
		item := listedSession{
			row.SessionID, row.TaskName, row.Status, row.Workspace, row.Running, row.UpdatedAt, row.Model, row.Takeover,
			row.Worktree,
		}
		if room -= len(reply.Encode(item)) + 1; room < 0 {
			break
		}
		list.Items = append(list.Items, item)
	}
	list.Truncated = len(list.Items) < len(rows)
	return list, err
}
