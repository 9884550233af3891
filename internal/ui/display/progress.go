package display

import (
	"strings"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
)

// Progress tells the story of one request, each thing once. What the agent is
// doing this moment stands on a terminal's last line, and is not kept.
type Progress struct {
	footer
	// reports and followUps count what has been told; standing and waiting are the last told.
	reports           int64
	followUps         int
	standing, waiting string
}

// Progress starts a story that leaves out the reports up to seq.
func (s *Screen) Progress(seq int64) *Progress {
	return &Progress{footer: footer{screen: s}, reports: seq}
}

// Show tells what is new.
func (p *Progress) Show(snapshot *actors.Snapshot, request actors.Request) {
	s, state := p.screen, snapshot.State(request)
	p.Close()
	for _, report := range snapshot.Mailbox.After(p.reports) {
		s.report(report)
		p.reports = report.Seq
	}
	told := state
	if told.Phase != "retrying" {
		told.Phase, told.PendingTool, told.Retry = "", "", nil
	}
	standing := string(reply.Encode([]any{told.Status, told.Reason, told.PendingReason, told.Retry}))
	if standing != p.standing {
		p.standing = standing
		s.standing(told, time.Duration(request.EndedAt-request.StartedAt)*time.Millisecond)
		s.evidence(state.Evidence)
		s.Leftovers(state.SessionID, state.JobsRunning, state.Reminders)
	}
	var waiting string
	if state.Waiting != nil {
		waiting = request.Asks[0].ID + string(reply.Encode(state.Waiting.Detail))
		if waiting != p.waiting {
			s.waiting(state.SessionID, state.Waiting)
		}
	}
	p.waiting = waiting
	for ; p.followUps < len(state.FollowUps); p.followUps++ {
		s.followUp(state.FollowUps[p.followUps])
	}

	if s.redraws && state.Status == status.Running {
		p.draw("", s.paint(dim, s.fitted(liveLine(state, request))))
	}
}

// Partial writes what a request that did not complete had said by then.
func (s *Screen) Partial(text string) {
	if strings.TrimSpace(text) != "" {
		s.heading(plain, "partial output")
		s.quote(text)
	}
}
