package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"

	"dshmcp/actors"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/service/transcript"
	"dshmcp/persistence/planstore"
)

// taskRecord is what a person sees on opening one of a plan's tasks.
type taskRecord struct {
	Instruction string   `json:"instruction"`
	Needs       []string `json:"needs,omitempty"`
	Check       string   `json:"check,omitempty"`
	Answer      string   `json:"answer,omitempty"`
	// Rounds come from the prompts that followed the instruction. Only those keep the faults that have been mended.
	Rounds []round `json:"rounds,omitempty"`
	// Gap says why Rounds could not be read.
	Gap string `json:"gap,omitempty"`
	// HasDiff is set if it has begun, and could change files.
	HasDiff    bool     `json:"hasDiff,omitempty"`
	Objections []string `json:"objections,omitempty"`
	// Reviewers are the sessions that have judged its diff.
	Reviewers []string `json:"reviewers,omitempty"`
	// Earlier is the attempt whose place it took.
	Earlier    *mention `json:"earlier,omitempty"`
	CanCorrect bool     `json:"canCorrect,omitempty"`
	CanDrop    bool     `json:"canDrop,omitempty"`
}

// round is one time that a task was set to work again.
type round struct {
	Time   int64  `json:"time"`
	Title  string `json:"title"`
	Reason string `json:"reason"`
	// Output is the end of what a check printed.
	Output string `json:"output,omitempty"`
}

// withTask reads the plan's task that the path names.
func (s *Server) withTask(answer func(*http.Request, planstore.Record, *schedule.Plan, *schedule.Task) (any, error)) handler {
	return s.reading(func(r *http.Request, record planstore.Record) (any, error) {
		reading, err := s.read(r.Context(), record)
		if err != nil {
			return nil, err
		}
		j, err := taskAt(reading.state, r.PathValue("position"))
		if err != nil {
			return nil, err
		}
		return answer(r, record, reading.state, j)
	})
}

func (s *Server) planTask(r *http.Request, record planstore.Record, state *schedule.Plan, j *schedule.Task) (any, error) {
	ctx, plans, group := r.Context(), s.service.Store().Plans(), state.Groups[j.Group]
	submitted, err := plans.Submitted(ctx, record.ID, j.Group)
	if err != nil {
		return nil, err
	}
	answer, err := plans.Answer(ctx, record.ID, j.Position)
	if err != nil {
		return nil, err
	}
	shown := taskRecord{
		Instruction: submitted.InstructionFor(j.Item), Needs: group.Needs, Check: submitted.Check,
		Answer: cmp.Or(answer.Result, answer.Output), HasDiff: j.SessionID != "" && !group.ReadOnly && state.Head != "",
	}
	shown.CanDrop, shown.CanCorrect = state.TakesRequests(j), state.TakesRequests(j) && j.SessionID != ""
	if j.Review != nil {
		shown.Objections = j.Review.Objections
	}
	if earlier := j.Earlier; earlier != nil {
		shown.Earlier = &mention{Position: earlier.Position, Name: j.Name, Text: earlier.Fault.Reason}
	}
	sessions, err := plans.Sessions(ctx, record.ID)
	if err != nil {
		return nil, err
	}
	for _, session := range sessions {
		if session.Reviews && session.Position == j.Position {
			shown.Reviewers = append(shown.Reviewers, session.ID)
		}
	}
	if j.Round > 1 && j.SessionID != "" {
		if shown.Rounds, err = s.roundsOf(ctx, j.SessionID); err != nil {
			shown.Gap = err.Error()
		}
	}
	return shown, nil
}

func (s *Server) roundsOf(ctx context.Context, sessionID string) (rounds []round, err error) {
	snapshot, err := s.service.Look(ctx, sessionID)
	if err != nil {
		return nil, err
	}
	for _, said := range transcript.Whole(snapshot) {
		switch {
		case said.Source == transcript.Log:
			rounds = append(rounds, round{Time: said.Time, Title: "log", Reason: said.Text})
		case said.Source != transcript.Task || len(snapshot.Requests) > 0 && said.RequestID == snapshot.Requests[0].Record.ID:
		default:
			rounds = append(rounds, roundOf(said))
		}
	}
	return rounds, nil
}

// nudges begin the prompts by which a plan has a task go on, each with what a person is told in its place.
var nudges = map[string]string{
	"Your work was cut off":    "its work was cut off",
	"Your turn ended early":    "a slip of the model ended its turn",
	"You have changed no file": "it had changed no file, and was asked why",
}

// roundOf takes the facts out of a prompt that a plan wrote. The rest tells a model what to do about them.
func roundOf(prompt transcript.Utterance) round {
	for start, reason := range nudges {
		if strings.HasPrefix(prompt.Text, start) {
			return round{Time: prompt.Time, Title: "told to go on", Reason: reason}
		}
	}
	opening, _, _ := strings.Cut(prompt.Text, "\n\n")
	reason, isRepair := strings.CutPrefix(opening, "The task is not accepted yet: ")
	if !isRepair {
		own, _, _ := strings.Cut(prompt.Text, "\n\nThen give your whole final answer again")
		own, _, _ = strings.Cut(own, "\n\nYour folder has been brought up to date")
		return round{Time: prompt.Time, Title: "corrected", Reason: own}
	}
	var output strings.Builder
	for line := range strings.Lines(prompt.Text) {
		if quoted, isQuoted := strings.CutPrefix(line, "> "); isQuoted {
			output.WriteString(quoted)
		}
	}
	return round{Time: prompt.Time, Title: "sent back", Reason: reason, Output: strings.TrimSpace(brief.Plain(output.String()))}
}

func (s *Server) planTaskChanges(r *http.Request, record planstore.Record, state *schedule.Plan, j *schedule.Task) (any, error) {
	// The plan knows only what it has judged in a worktree.
	isUnjudged := !j.Status.Final() && len(j.Landed) == 0 && j.Judged.To == ""
	if isUnjudged || !state.Groups[j.Group].Worktree {
		patch, err := s.patchOfSession(r.Context(), j.SessionID)
		return filesOf(patch), err
	}
	patch, err := s.service.Changes.TaskDiff(r.Context(), record, *j)
	return filesOf(patch), err
}

// patchOfSession is all that changed from the start of a session's first request to the end of its last.
func (s *Server) patchOfSession(ctx context.Context, sessionID string) (string, error) {
	snapshot, err := s.service.Look(ctx, sessionID)
	if err != nil {
		return "", err
	}
	acted := slices.DeleteFunc(slices.Clone(snapshot.Requests), func(request actors.Request) bool {
		return request.Work.ToolCalls == 0
	})
	if len(acted) == 0 {
		return "", nil
	}
	whole := acted[len(acted)-1]
	whole.Record.TreeBefore = acted[0].Record.TreeBefore
	return s.service.Text(ctx, snapshot, whole, "diff")
}
