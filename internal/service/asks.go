package service

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/listing"
)

// openWaits returns the approvals that hold a task, or else its questions.
func openWaits(snapshot *actors.Snapshot, approvals bool) (waits []status.Ask) {
	for _, wait := range snapshot.OpenAsks() {
		if (wait.Kind == reply.ApprovalWait) == approvals {
			waits = append(waits, wait)
		}
	}
	return waits
}

func asksIn(waits []status.Ask) []reply.Ask {
	if len(waits) == 0 {
		return nil
	}
	return reply.WaitingOf(waits).Asks()
}

func hasPrefix(id, typed string) bool {
	return strings.HasPrefix(strings.ToLower(id), strings.ToLower(typed))
}

func notWaiting(snapshot *actors.Snapshot, what string) error {
	row := listing.RowOf(snapshot)
	return fmt.Errorf("the task has no %s; it is %s", what,
		strings.TrimSuffix(string(row.Status)+": "+row.Attention, ": "))
}

// TypedAnswers pairs what a person typed, in order, with a task's open questions.
// A waitID, or its start, picks them.
// Unless custom is set, a text that names no option is refused: it may be a slip.
func TypedAnswers(snapshot *actors.Snapshot, waitID string, typed []string, custom bool) (Answers, error) {
	waits := openWaits(snapshot, false)
	named := slices.DeleteFunc(slices.Clone(waits), func(wait status.Ask) bool { return !hasPrefix(wait.ID, waitID) })
	if len(named) == 0 && len(waits) > 0 {
		return Answers{}, errors.New("that question was already answered, and the task now asks another; " +
			"dshmcp show has it")
	}
	questions := asksIn(named)
	if len(questions) == 0 {
		return Answers{}, notWaiting(snapshot, "open question")
	}
	if len(typed) != len(questions) {
		return Answers{}, fmt.Errorf("give one answer for each question (open: %d, given: %d), and quote one that "+
			"has spaces; dshmcp show has the questions", len(questions), len(typed))
	}
	answers := Answers{SessionID: snapshot.Task.SessionID, WaitID: named[0].ID, ByPerson: true}
	for i, question := range questions {
		answer := bridge.Answer{ID: question.ID, Selected: picked(question, typed[i])}
		if answer.Selected == nil {
			answer.Custom = typed[i]
			if len(question.Options) > 0 && !custom {
				return Answers{}, fmt.Errorf("%q is none of the options %q; add --custom to answer in your own words",
					reply.Clip(typed[i], 100), labelsOf(question))
			}
		}
		answers.Answers = append(answers.Answers, answer)
	}
	return answers, nil
}

func labelsOf(a reply.Ask) (labels []string) {
	for _, option := range a.Options {
		labels = append(labels, option.Label)
	}
	return labels
}

// picked returns the labels that a text names, or nil. The plugin settles their spelling.
func picked(a reply.Ask, typed string) []string {
	unknown := func(given string) bool {
		return !slices.ContainsFunc(labelsOf(a), func(label string) bool {
			return strings.EqualFold(strings.TrimSpace(label), strings.TrimSpace(given))
		})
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
func PendingApproval(snapshot *actors.Snapshot, prefix string) (reply.Ask, error) {
	pending := slices.DeleteFunc(asksIn(openWaits(snapshot, true)), func(ask reply.Ask) bool {
		return !hasPrefix(ask.ID, prefix)
	})
	switch len(pending) {
	case 0:
		return reply.Ask{}, notWaiting(snapshot, strings.TrimSpace("pending approval "+reply.Clip(prefix, 100)))
	case 1:
		return pending[0], nil
	}
	return reply.Ask{}, errors.New("several approvals are pending; give the id of one after the task's. " +
		"dshmcp show has them")
}
