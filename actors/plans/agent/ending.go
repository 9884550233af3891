package agent

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
	"dshmcp/persistence/planstore"
)

const (
	// maxOutputBytes bounds the copy of an answer that a plan keeps. The task's own log has all of it.
	maxOutputBytes = 64 << 10
	reasonBytes    = 400
)

var (
	// pausingCodes are DSH's codes for failures that would end every task alike. The last
	// three arrive here only after the plugin has tried to ride them out.
	pausingCodes = []string{
		"AUTH", "MISSING_CREDENTIAL", "INVALID_CREDENTIAL", "ACCOUNT_SIGN_IN_REQUIRED", "ACCOUNT_TOKEN_INVALID",
		"QUOTA", "ACCOUNT_QUOTA", "RATE_LIMIT", "TRANSPORT", "TIMEOUT",
	}
	// passingCodes are the provider's failures that one request may meet, and the next not.
	passingCodes = []string{"SERVER", "STREAM_CLOSED"}
	// machineFault is how Node.js names a disk or a system that refuses.
	machineFault = regexp.MustCompile(`\b(ENOSPC|EDQUOT|EROFS|EMFILE|ENFILE|ENOMEM|EIO)\b`)

	// slips say, by DSH's code, what the model did.
	slips = map[string]string{
		"MALFORMED_RESPONSE": "a reply could not be read, as when a tool call's arguments are not valid JSON",
		"MAX_TOKENS":         "a reply reached the output limit, so write long files in several smaller steps",
		"EMPTY_RESPONSE":     noAnswer,
	}
)

const noAnswer = "a reply had neither an answer nor a tool call"

// conclude stores what a round has left, and turns its outcome into an event.
func (s *Sessions) conclude(
	ctx context.Context, a assignment, snapshot *actors.Snapshot, request actors.Request,
	progress func(schedule.Progressed),
) (schedule.Event, error) {
	view := lastWord(request.View)
	if err := s.saveUsage(ctx, a, snapshot); err != nil {
		return nil, err
	}
	if view.Text != "" {
		answer := planstore.Answer{Output: reply.Clip(view.Text, maxOutputBytes)}
		if err := s.Store.Plans().SaveAnswer(ctx, a.PlanID, a.Task.Position, answer); err != nil {
			return nil, err
		}
	}
	gaveUp, err := s.Tasks.Plugin().GaveUp(ctx, snapshot.Task.SessionID)
	if err != nil {
		return nil, err
	}
	if view.Status == status.Completed && gaveUp == "" && !view.Unanswered {
		return schedule.Quiet{Tokens: tokensOf(snapshot), Presented: presentedIn(snapshot), Blocker: blockerOf(snapshot)}, nil
	}
	progress(schedule.Progressed{SessionID: snapshot.Task.SessionID, Tokens: tokensOf(snapshot)})
	switch {
	case gaveUp != "":
		return schedule.Broke{Fault: schedule.Fault{Reason: "it gave up: " + reply.Clip(gaveUp, 4*reasonBytes)}}, nil
	case view.Status == status.Interrupted:
		heard, err := reachedModel(snapshot.Task.LogPath, request.Record.ID)
		return schedule.CutOff{Unheard: !heard}, err
	}
	return eventOf(view), nil
}

// eventOf blames the agent last.
func eventOf(view status.View) schedule.Event {
	failure := *cmp.Or(view.Error, new(logtail.Failure))
	switch {
	case view.Status == status.Completed:
		return schedule.Slipped{Reason: noAnswer}
	case view.Status == status.Cancelled && view.Turn == 0 && view.TerminationReason != "deadline":
		return schedule.CutOff{Unheard: true} // DSH empties its queues when it shuts down
	case slips[failure.Code] != "":
		return schedule.Slipped{Reason: slips[failure.Code]}
	case slices.Contains(pausingCodes, failure.Code):
		return schedule.CutOff{Pause: "the provider refuses requests: " + describe(failure)}
	case slices.Contains(passingCodes, failure.Code):
		return schedule.CutOff{Pause: "the provider keeps failing: " + describe(failure), MayPass: true}
	case machineFault.MatchString(failure.Code + " " + failure.Message):
		return schedule.CutOff{Pause: "the machine refuses DSH's work: " + describe(failure)}
	}
	return schedule.Broke{Fault: schedule.Fault{Reason: whyEnded(view)}, Cancelled: view.Status == status.Cancelled}
}

// lastWord is the request's outcome, unless one of its background jobs woke the agent afterwards.
func lastWord(view status.View) status.View {
	last := view
	for _, followUp := range view.FollowUps {
		// A cancelled one was stopped with the tasks that had had their time.
		if view.Status == status.Completed && followUp.Status != status.Cancelled {
			followUp.Text = cmp.Or(followUp.Text, last.Text)
			followUp.Unanswered = followUp.Unanswered && last.Unanswered
			last = followUp
		}
	}
	return last
}

func describe(failure logtail.Failure) string {
	return reply.Clip(failure.Code, 60) + ": " + reply.Clip(failure.Message, reasonBytes)
}

func whyEnded(view status.View) string {
	why := "its request is " + string(view.Status)
	switch {
	case view.Error != nil:
		return why + ": " + describe(*view.Error)
	case view.Reason != "" || view.TerminationReason != "":
		return why + ": " + reply.Clip(cmp.Or(view.Reason, view.TerminationReason), reasonBytes)
	}
	return why
}

// reachedModel reports whether a prompt entered the conversation. DSH writes that down before it calls
// the model, so one that a crash took between the queue and there has had no effect.
func reachedModel(logPath, requestID string) (reached bool, err error) {
	_, err = logtail.Scan(logPath, logtail.Brief, func(event logtail.Event) {
		message, isMessage := event.Data.(logtail.Message)
		reached = reached || isMessage && message.PromptID() == requestID
	})
	if reached {
		return true, nil
	}
	return false, err
}

func presentedIn(snapshot *actors.Snapshot) (files []string) {
	for _, request := range snapshot.Requests {
		for _, file := range request.Deliverables {
			files = append(files, file.Path)
		}
	}
	return files
}

// ownReportPrefix starts the reports that the plugin makes itself.
const ownReportPrefix = "dshmcp: "

// blockerOf is the agent's last report, if that was a blocker.
func blockerOf(snapshot *actors.Snapshot) string {
	for _, report := range slices.Backward(snapshot.Mailbox.Reports) {
		if report.Kind == "blocker" {
			return reply.Clip(report.Message, reasonBytes)
		}
		if !strings.HasPrefix(report.Message, ownReportPrefix) {
			break
		}
	}
	return ""
}
