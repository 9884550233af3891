package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"dshmcp/actors/status"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/listing"
	"dshmcp/internal/service/planning"
	"dshmcp/persistence/planstore"
)

// noteBytes bounds an agent's or a provider's words in a row.
const noteBytes = 200

// standing is how a task or a plan stands, in the page's words. They are made here so that a search finds them.
type standing struct {
	Label string `json:"label"`
	Note  string `json:"note,omitempty"`
	// Held is set when it waits for a person.
	Held bool `json:"held,omitempty"`
	// Live is set when the label may change at any moment, and so is worth nothing once it is old.
	Live bool `json:"live,omitempty"`
	// Fate is what became of work that is at rest and has to be applied.
	Fate listing.Fate `json:"fate,omitempty"`
}

var (
	needLabels = map[string]string{
		"user-question": "needs answer", reply.ApprovalWait: "needs approval", status.Parked: "parked",
	}
	callLabels = map[string]string{"blocker": "has a blocker", "question": "has a question"}
)

func standingOf(row listing.Row) standing {
	activity := row.Activity
	shown := standing{Label: string(row.Status), Held: row.NeedsPerson() || row.HasCalled(), Live: row.AtWork()}
	switch {
	case row.NeedsPerson():
		shown.Label = cmp.Or(needLabels[row.Attention], row.Attention)
	case row.HasCalled():
		shown.Label = callLabels[activity.Call.Kind]
	case activity.Retry != nil:
		shown.Label = "retrying"
	case row.Status.Final() && row.Running:
		shown.Label = "running again"
	case row.Status.Final() && activity.Jobs > 0:
		shown.Label = "job running"
	case row.Status.Final() && row.PlanStatus != "":
		// Its agent may complete work that then fails its check.
		shown.Label, shown.Live = string(row.PlanStatus), !row.PlanStatus.Final()
	case row.FollowUp != "":
		shown.Label = "follow-up " + string(row.FollowUp)
	}
	// A plan's task is applied with its plan.
	if !shown.Live && row.PlanID == "" {
		shown.Fate = row.Fate
	}
	shown.Note = joined(notesOn(row, shown.Label)...)
	return shown
}

func notesOn(row listing.Row, label string) (notes []string) {
	if row.Status.Final() && label != string(row.Status) {
		notes = append(notes, "last request "+string(row.Status))
	}
	if row.Status == status.Unknown {
		notes = append(notes, row.Attention)
	}
	return append(notes, noteOnActivity(row.Activity))
}

// noteOnAsks says what a task waits for.
func noteOnAsks(waiting *reply.Waiting) string {
	if waiting == nil {
		return ""
	}
	var texts []string
	for _, ask := range waiting.Asks() {
		texts = append(texts, reply.Clip(cmp.Or(ask.Question, ask.Command), noteBytes))
	}
	return "asks: " + joined(texts...)
}

func noteOnActivity(activity listing.Activity) string {
	notes := []string{noteOnAsks(activity.Waiting)}
	if call := activity.Call; call != nil {
		notes = append(notes, fmt.Sprintf("reported a %s: %s", call.Kind, reply.Clip(call.Message, noteBytes)))
	}
	if retry := activity.Retry; retry != nil {
		notes = append(notes, fmt.Sprintf("retry %d after %s", retry.Attempt, reply.Clip(retry.Error.Message, noteBytes)))
	}
	notes = append(notes,
		counted(activity.Subagents, "subagent", "subagents", "at work"), counted(activity.Jobs, "job", "jobs", "running"))
	if round := activity.Progress.GoalRound; round > 0 {
		notes = append(notes, fmt.Sprintf("goal round %d", round))
	}
	if todos := activity.Progress.Todos; todos.Total > 0 {
		notes = append(notes,
			fmt.Sprintf("%d of %d steps done", todos.Done, todos.Total), reply.Clip(todos.Current, noteBytes))
	}
	return joined(notes...)
}

func standingOfPlan(record planstore.Record) standing {
	header := record.Header
	shown := standing{Label: string(header.Status), Held: header.Pause != "", Live: !header.Status.Final()}
	if shown.Held {
		shown.Label = "paused"
	}
	notes := []string{fmt.Sprintf("%d of %d completed", header.Counts[schedule.Completed], header.TaskCount())}
	for _, ending := range []schedule.Status{schedule.Failed, schedule.Skipped, schedule.Cancelled, schedule.Dropped} {
		if count := header.Counts[ending]; count > 0 {
			notes = append(notes, fmt.Sprintf("%d %s", count, ending))
		}
	}
	switch {
	case header.Rebuild != nil:
		notes = append(notes, "its commits are being made again")
	case header.Joined.IsPending():
		notes = append(notes, "checking its work with your files")
	}
	shown.Note = joined(append(notes, planning.SummaryOf(record).Reason)...)
	return shown
}

func isDiscarded(record planstore.Record) bool {
	return record.Header.Discarded != schedule.Discarded{}
}

// counted is empty for none.
func counted(count int, one, many, doing string) string {
	switch count {
	case 0:
		return ""
	case 1:
		return "1 " + one + " " + doing
	}
	return fmt.Sprintf("%d %s %s", count, many, doing)
}

func joined(notes ...string) string {
	return strings.Join(slices.DeleteFunc(notes, func(note string) bool { return note == "" }), " · ")
}
