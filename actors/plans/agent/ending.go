package agent

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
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
		"MALFORMED_RESPONSE":     "a reply could not be read, as when a tool call's arguments are not valid JSON",
		"INVALID_TOOL_ARGUMENTS": "a tool call's arguments were not valid JSON",
		"MAX_TOKENS":             "a reply reached the output limit, so write long files in several smaller steps",
		"EMPTY_RESPONSE":         noAnswer,
	}
)

const noAnswer = "a reply had neither an answer nor a tool call"

// conclude stores what a round has left, and turns its outcome into an event.
func (r *round) conclude(ctx context.Context, snapshot *actors.Snapshot, request actors.Request) (schedule.Event, error) {
	view := lastWord(request.View)
	if err := r.saveUsage(ctx, snapshot); err != nil {
		return nil, err
	}
	if view.Text != "" {
		answer := planstore.Answer{Output: reply.Clip(view.Text, maxOutputBytes)}
		if err := r.Plans.SaveAnswer(ctx, r.a.PlanID, r.a.Position, answer); err != nil {
			return nil, err
		}
	}
	gaveUp, err := r.Tasks.Plugin().GaveUp(ctx, r.sessionID, request.Record.ID)
	if err != nil {
		return nil, err
	}
	if view.Status == status.Completed && gaveUp == "" && !view.Unanswered {
		quiet := schedule.Quiet{Spend: r.spendOf(snapshot), Presented: presentedIn(snapshot), Blocker: blockerOf(snapshot)}
		if !r.a.Group.Worktree && !r.a.Group.ReadOnly {
			quiet.Files = changedIn(snapshot)
		}
		return quiet, nil
	}
	r.progress(r.progressOf(snapshot))
	if gaveUp != "" {
		return schedule.Broke{Fault: schedule.Fault{Reason: "it gave up: " + reply.Clip(gaveUp, 4*reasonBytes)}, GaveUp: true}, nil
	}
	return r.eventOf(snapshot, view)
}

// eventOf is for a round that did not complete. If DSH cut it off, it says which prompts have to be sent again.
func (r *round) eventOf(snapshot *actors.Snapshot, view status.View) (schedule.Event, error) {
	// DSH empties its queues when it shuts down.
	wasUnqueued := view.Status == status.Cancelled && view.Turn == 0 && view.TerminationReason != "deadline"
	if view.Status != status.Interrupted && !wasUnqueued {
		return eventOf(view), nil
	}
	heard, err := promptsHeard(snapshot.Task.LogPath)
	var cut schedule.CutOff
	for i, prompt := range slices.Backward(r.sent) {
		if heard[prompt.ID] {
			break
		}
		cut.Unheard = i == 0
		if i > 0 || r.a.Task.Cause == schedule.Request {
			cut.UnheardRequests++
		}
	}
	return cut, err
}

// eventOf blames the agent last.
func eventOf(view status.View) schedule.Event {
	failure := *cmp.Or(view.Error, new(logtail.Failure))
	switch {
	case view.Status == status.Completed:
		return schedule.Slipped{Reason: noAnswer}
	case view.TerminationReason == bridge.OverPlanBudget:
		return schedule.OutOfBudget{}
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

// promptsHeard has the ids of the prompts that entered the conversation. DSH writes that down before it calls
// the model, so one that a crash took between the queue and there has had no effect.
func promptsHeard(logPath string) (map[string]bool, error) {
	heard := map[string]bool{}
	_, err := logtail.Scan(logPath, logtail.Brief, func(event logtail.Event) {
		if message, isMessage := event.Data.(logtail.Message); isMessage {
			heard[message.PromptID()] = true
		}
	})
	if len(heard) > 0 {
		return heard, nil // A crash may have torn the log's end.
	}
	return heard, err
}

func changedIn(snapshot *actors.Snapshot) (files []string) {
	for _, request := range snapshot.Requests {
		if measured, _ := checkout.DecodeMeasurement(request.Record.Changes); measured != nil {
			for _, file := range measured.Files {
				files = append(files, file.Path)
			}
		}
	}
	return files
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
