package service

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"dshmcp/actors"
)

// Ask is one entry of a Waiting's Detail: a question or an approval.
type Ask struct {
	ID string

	Header, Question, Detail string
	Options                  []struct{ Label, Description string }
	MultiSelect              bool

	ToolName, Command, Reason string
}

// Asks decodes the detail. An entry of an unknown shape is shown as it is.
func (w *Waiting) Asks() []Ask {
	asks := make([]Ask, len(w.Detail))
	for i, raw := range w.Detail {
		if json.Unmarshal(raw, &asks[i]) != nil {
			asks[i].Detail = string(raw)
		}
	}
	return asks
}

// openAsks returns a task's approvals, or the questions of its oldest question call.
func openAsks(snapshot *actors.Snapshot, approvals bool) (asks []Ask) {
	current, _ := snapshot.Current()
	for _, wait := range current.Waits {
		if (wait.Kind == ApprovalWait) == approvals && (approvals || asks == nil) {
			asks = append(asks, (&Waiting{Detail: wait.Detail}).Asks()...)
		}
	}
	return asks
}

func notWaiting(snapshot *actors.Snapshot, what string) error {
	row := RowOf(snapshot)
	return fmt.Errorf("the task has no %s; it is %s", what, strings.TrimSuffix(string(row.Status)+": "+row.Attention, ": "))
}

// TypedAnswers pairs what a person typed, in order, with a task's open questions.
// Unless custom is set, a text that names no option is refused: it may be a slip.
func TypedAnswers(snapshot *actors.Snapshot, typed []string, custom bool) (Answers, error) {
	questions := openAsks(snapshot, false)
	if len(questions) == 0 {
		return Answers{}, notWaiting(snapshot, "open question")
	}
	if len(typed) != len(questions) {
		return Answers{}, fmt.Errorf("give one answer for each question (open: %d, given: %d), and quote one that has spaces; dshmcp show has the questions", len(questions), len(typed))
	}
	answers := Answers{SessionID: snapshot.Task.SessionID, ByPerson: true}
	for i, question := range questions {
		answer := Answer{ID: question.ID, Selected: question.picked(typed[i])}
		if answer.Selected == nil {
			if answer.Custom = typed[i]; len(question.Options) > 0 && !custom {
				return Answers{}, fmt.Errorf("%q is none of the options %q; add --custom to answer in your own words", clip(typed[i], 100), question.labels())
			}
		}
		answers.Answers = append(answers.Answers, answer)
	}
	return answers, nil
}

func (a Ask) labels() (labels []string) {
	for _, option := range a.Options {
		labels = append(labels, option.Label)
	}
	return labels
}

// picked returns the labels that a text names, or nil. The plugin settles their spelling.
func (a Ask) picked(typed string) []string {
	unknown := func(given string) bool {
		return !slices.ContainsFunc(a.labels(), func(label string) bool { return strings.EqualFold(strings.TrimSpace(label), strings.TrimSpace(given)) })
	}
	if !unknown(typed) {
		return []string{typed}
	}
	if several := strings.Split(typed, ","); a.MultiSelect && !slices.ContainsFunc(several, unknown) {
		return several
	}
	return nil
}

// PendingApproval returns the one pending approval whose id starts with a prefix, which may be empty.
func PendingApproval(snapshot *actors.Snapshot, prefix string) (Ask, error) {
	pending := slices.DeleteFunc(openAsks(snapshot, true), func(ask Ask) bool { return !strings.HasPrefix(strings.ToLower(ask.ID), strings.ToLower(prefix)) })
	switch len(pending) {
	case 0:
		return Ask{}, notWaiting(snapshot, strings.TrimSpace("pending approval "+clip(prefix, 100)))
	case 1:
		return pending[0], nil
	}
	return Ask{}, errors.New("several approvals are pending; give the id of one after the task's. dshmcp show has them")
}
