package web

import (
	"fmt"
	"net/http"
	"slices"

	"dshmcp/actors"
	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/service"
	"dshmcp/internal/service/transcript"
	"dshmcp/logtail"
)

// task is what a task's panel shows.
type task struct {
	service.Detail
	allowing
	Standing standing    `json:"standing"`
	Stops    []stop      `json:"stops"`
	Card     *card       `json:"card,omitempty"`
	Spent    prices.Cost `json:"spent"`
	// Deliverables include those of work that has not ended.
	Deliverables []logtail.Deliverable `json:"deliverables,omitempty"`
	// Acted names the requests and follow-ups that have called a tool, and so may have changed a file.
	Acted []string `json:"acted,omitempty"`
	// LastSeq rises whenever the log has more to read.
	LastSeq int64 `json:"lastSeq"`
}

func (s *Server) task(r *http.Request, snapshot *actors.Snapshot) (any, error) {
	shown := task{Detail: s.service.DetailOf(snapshot), Stops: stopsOf(snapshot), LastSeq: snapshot.LastSeq}
	for _, request := range snapshot.Requests {
		shown.addWork(request.Record.ID, request.View)
		for i, followUp := range request.FollowUps {
			shown.addWork(news.FollowUpID(request.Record.ID, i), followUp)
		}
	}
	shown.Spent = prices.With(s.service.Config().Prices).Cost(snapshot.Billed...)
	shown.Card, shown.allowing = cardOf(snapshot), s.allowingOf(r, snapshot)
	planID, inPlan, err := s.service.Store().Plans().OwnerOf(r.Context(), snapshot.Task.SessionID)
	shown.PlanID, shown.PlanStatus = planID, inPlan.Status
	shown.Standing = standingOf(shown.Row)
	return shown, err
}

func (t *task) addWork(id string, work status.View) {
	if work.Work.ToolCalls > 0 {
		t.Acted = append(t.Acted, id)
	}
	for _, file := range work.Deliverables {
		isEarlier := func(earlier logtail.Deliverable) bool { return earlier.Path == file.Path }
		t.Deliverables = append(slices.DeleteFunc(t.Deliverables, isEarlier), file)
	}
}

// conversation is the task's own, or that of the subagent which the query names.
func conversation(r *http.Request, snapshot *actors.Snapshot) (any, error) {
	id := r.FormValue("subagent")
	if id == "" {
		return plain(transcript.Whole(snapshot)), nil
	}
	i := slices.IndexFunc(snapshot.Subagents, func(subagent actors.Subagent) bool { return subagent.SessionID == id })
	if i < 0 || snapshot.Subagents[i].LogPath == "" {
		return nil, fmt.Errorf("the task has no subagent %.100q with a log", id)
	}
	child, err := actors.FoldFile(snapshot.Subagents[i].LogPath)
	if err != nil {
		return nil, err
	}
	said := transcript.Whole(child)
	// DSH logs the parent's instruction as it does a person's prompt.
	if len(said) > 0 && said[0].Source == transcript.Person {
		said[0].Source = "parent"
	}
	return said, nil
}

// plain takes the terminal codes out of prompts, in which a plan quotes its checks.
func plain(said []transcript.Utterance) []transcript.Utterance {
	for i, utterance := range said {
		if utterance.Source == transcript.Task {
			said[i].Text = brief.Plain(utterance.Text)
		}
	}
	return said
}
