package actors

import (
	"cmp"
	"fmt"
	"time"

	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Snapshot is a session as its actor judged it at one moment. It is never changed.
type Snapshot struct {
	// Err is set, and the rest may be stale, when the database could not be read.
	Err error
	// Task carries a fresh Summary. It has no Origin when the session is not a task.
	Task persistence.Task
	// Requests are oldest first: the prompts that the session had before our first, then ours.
	Requests []Request
	Mailbox  persistence.Mailbox
	// Cursors are by caller.
	Cursors map[string]persistence.Cursor
	// Live is nil unless a host has the session loaded as a task.
	Live *bridge.Live
	// Header is nil when no log could be read, and LogFault then says why.
	Header   *logtail.Header
	LogFault string
	// Seq is the last inbox or turn event, and LastSeq the last event of any kind.
	Seq, LastSeq int64
	// LastTime is when that last event was logged.
	LastTime int64
	Turns    status.Turns
	Title    string
	Route    logtail.Route
	// Directory is where the agent is now. It is empty if that has never changed.
	Directory string
	// Usage is the session's own, and SubagentUsage that of all its descendants.
	Usage, SubagentUsage logtail.Tokens
	// CompactionTokens went into summarising their histories, and are in neither.
	CompactionTokens int64
	// Billed has all of those, for their price.
	Billed    []logtail.Billed
	Warnings  []string
	Subagents []Subagent

	// atWork is set while the log shows a turn, subagent, workflow or goal that has not ended, whoever began it.
	atWork bool
	// hasLateQuestion is set while the log shows a timed question with no reply.
	hasLateQuestion bool
	followUps       map[string]persistence.Measured
	// jobs counts those that the log shows as running.
	jobs int
	// tellings are the replies that no client has confirmed yet.
	tellings []persistence.Telling
	// heard is set when DSH has said how the session stands, or is known not to be running it.
	heard bool
	// logged is set when a plan's verdict has taken the place of what the log says.
	logged *Snapshot
}

// Request is a prompt and how it stands.
type Request = news.Request

// Current is the request that gives the task its status: the oldest unfinished, else the newest.
func (s *Snapshot) Current() (current Request, found bool) {
	for _, current = range s.Requests {
		if !current.Over() {
			break
		}
	}
	return current, len(s.Requests) > 0
}

// EndedAt is when the last of the task's requests and follow-ups ended.
func (s *Snapshot) EndedAt() (last int64) {
	for _, request := range s.Requests {
		last = max(last, request.EndedAt)
		for _, followUp := range request.FollowUps {
			last = max(last, followUp.EndedAt)
		}
	}
	return last
}

// Stored is the task with a summary that is safe to keep. While work or a job goes on
// the log's length does not vouch for it, so it is kept with no status.
func (s *Snapshot) Stored() persistence.Task {
	task := s.AsLogged().Task
	jobsMayRun := s.jobs > 0 && (s.Live != nil || !s.heard)
	if s.atWork || jobsMayRun {
		task.Status = ""
	}
	task.Partial = s.hasLateQuestion || s.BadFollowUp() != nil
	return task
}

// OpenAsks are the questions and approvals that hold the task, in whoever's turn, and then its late questions.
func (s *Snapshot) OpenAsks() []status.Ask {
	if current, _ := s.Current(); len(current.Asks) > 0 && !current.Over() {
		return current.Asks
	}
	if s.Live == nil || s.Live.Seq != s.Seq {
		return nil
	}
	return s.Live.Asks
}

// BadFollowUp is the task's last work, if that is a follow-up which did not complete.
func (s *Snapshot) BadFollowUp() *status.View {
	for _, request := range s.Requests {
		for _, followUp := range request.FollowUps {
			if followUp.Status != status.Completed && followUp.EndedAt == s.EndedAt() {
				return &followUp
			}
		}
	}
	return nil
}

// snapshot judges what has been read beside the host's word, which may be nil.
func (r *reading) snapshot(live *bridge.Live, evidence status.Evidence) *Snapshot {
	record := cmp.Or(r.record, &record{task: persistence.Task{SessionID: r.sessionID}})
	snapshot := r.judgeRequests(*record, evidence)
	snapshot.Err, snapshot.Mailbox, snapshot.Task.LogSize = r.recordErr, r.mailbox, r.logSize
	if live != nil && live.Loaded {
		snapshot.Live = live
	}
	if r.mailboxErr != nil {
		snapshot.Warnings = append(snapshot.Warnings, r.mailboxErr.Error())
	}
	if r.mailbox.Damaged > 0 {
		snapshot.Warnings = append(snapshot.Warnings,
			fmt.Sprintf("%d damaged lines of the report file were skipped", r.mailbox.Damaged))
	}
	return snapshot
}

// FoldFile judges any session log with no host and no record.
func FoldFile(path string) (*Snapshot, error) {
	r, err := readWhole(path, logtail.Brief)
	header := r.cursor.Header
	if header == nil {
		return nil, err
	}
	evidence := status.Evidence{
		NoHost: "the log has no ending for it, and no DSH was asked whether it is still live",
		Now:    time.Now().UnixMilli(),
	}
	if err != nil {
		evidence.LogFault = err.Error()
	}
	task := persistence.Task{
		SessionID: header.ID, Name: r.history.Title, Workspace: header.Cwd, CreatedAt: header.CreatedAt,
	}
	return r.judgeRequests(record{task: task}, evidence), nil
}

func (r *reading) judgeRequests(record record, evidence status.Evidence) *Snapshot {
	history, cursor := &r.history, r.cursor
	s := &Snapshot{
		Task:             record.task,
		Cursors:          record.cursors,
		Header:           cursor.Header,
		LogFault:         evidence.LogFault,
		Seq:              history.Seq(),
		LastSeq:          cursor.LastSeq,
		LastTime:         cursor.LastTime,
		Turns:            history.Turns,
		Title:            history.Title,
		Directory:        history.Directory(),
		Route:            history.Meter.Route,
		Usage:            history.Meter.Own,
		SubagentUsage:    r.subagents.usage(),
		Subagents:        r.subagents.list(),
		CompactionTokens: history.Meter.Compaction.Total + r.subagents.compactionTokens(),
		Billed:           append(r.subagents.billed(), history.Meter.Billed...),
		atWork:           history.AtWork(),
		hasLateQuestion:  history.HasLateQuestion(),
		jobs:             history.Jobs(),
		tellings:         record.tellings,
		followUps:        record.followUps,
	}
	requests := append(earlierPrompts(record, history), record.requests...)
	evidence.Task = r.taskOf(requests)
	for _, request := range requests {
		view := status.Judge(history, status.Record{
			ID:          request.ID,
			Unconfirmed: request.State == persistence.Sending,
			Unsent:      request.State == persistence.Unsent,
			DeadlineAt:  request.DeadlineAt,
		}, evidence)
		s.Requests = append(s.Requests, Request{Record: request, View: r.outcomes.fillIn(request.ID, view)})
	}
	if s.Header != nil && s.Header.Version > logtail.NewestFormat {
		s.Warnings = append(s.Warnings, fmt.Sprintf("the log has format v%d, newer than this dshmcp knows (v%d), "+
			"and was read as far as its events are recognised; upgrade dshmcp",
			s.Header.Version, logtail.NewestFormat))
	}

	current, found := s.Current()
	switch {
	case found:
		s.Task.Status = string(current.Status)
	case s.LogFault != "":
		s.Task.Status = string(status.Unknown)
	default:
		s.Task.Status = string(status.Pending)
	}
	s.Task.LogPath = cmp.Or(cursor.Path, s.Task.LogPath)
	s.Task.Tokens, s.Task.ActiveAt = s.Usage.Total, max(s.Task.ActiveAt, cursor.LastTime)
	if s.Route.Model != "" {
		s.Task.Model = s.Route.Provider + "/" + s.Route.Model
	}
	return s
}

func (r *reading) taskOf(requests []persistence.Request) *status.Task {
	task := &status.Task{Requests: make(map[string]bool, len(requests)), Subagents: r.subagents.histories()}
	for _, request := range requests {
		task.Requests[request.ID] = true
	}
	return task
}

// earlierPrompts are those that a session had before it was adopted or imported.
// Their baselineSeq is the log position before them, which is what DSH_MCP issued.
func earlierPrompts(record record, history *status.History) (earlier []persistence.Request) {
	if record.task.Origin == persistence.Created && len(record.requests) > 0 && record.requests[0].BaselineSeq == 1 {
		return nil
	}
	for _, prompt := range history.Prompts() {
		for _, ours := range record.requests {
			if prompt.ID == ours.ID {
				return earlier
			}
		}
		if len(record.requests) > 0 && prompt.Seq > record.requests[0].BaselineSeq {
			break
		}
		earlier = append(earlier, persistence.Request{
			ID: prompt.ID, SessionID: record.task.SessionID, BaselineSeq: prompt.Seq - 1, CreatedAt: prompt.Time,
		})
	}
	return earlier
}
