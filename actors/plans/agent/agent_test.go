package agent

import (
	"testing"
	"time"

	"dshmcp/actors"
	"dshmcp/actors/alarm"
	"dshmcp/actors/command"
	"dshmcp/actors/status"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

func TestWaitingForAnAnswerIsNotSilence(t *testing.T) {
	var last schedule.Progressed
	f := &following{progress: func(progress schedule.Progressed) { last = progress }}
	start := time.Unix(1_000_000, 0)
	for _, step := range []struct {
		minute, seq int64
		status      status.Status
		silent      bool
	}{
		{0, 1, status.Running, false},
		{14, 2, status.Running, false},
		{28, 2, status.Running, false},
		{60, 2, status.Waiting, false},
		{74, 2, status.Running, false},
		{75, 2, status.Running, true},
	} {
		clock := &alarm.Alarm{Now: start.Add(time.Duration(step.minute) * time.Minute)}
		f.report(clock, &actors.Snapshot{LastSeq: step.seq}, actors.Request{View: status.View{Status: step.status}})
		if last.Silent != step.silent || clock.At.IsZero() != step.silent {
			t.Errorf("at minute %d silent is %t, and the next look is at %v", step.minute, last.Silent, clock.At)
		}
	}
}

func TestASessionThatDSHWillNotLoadFallsSilent(t *testing.T) {
	var last schedule.Progressed
	f := &following{progress: func(progress schedule.Progressed) { last = progress }}
	start := time.Unix(1_000_000, 0)
	unloaded := actors.Request{View: status.View{Status: status.Unknown, HostDown: true}}
	for _, waited := range []time.Duration{0, silenceLimit - time.Second, silenceLimit} {
		f.report(&alarm.Alarm{Now: start.Add(waited)}, &actors.Snapshot{LastSeq: 1}, unloaded)
		if last.Silent != (waited == silenceLimit) {
			t.Errorf("after %v silent is %t", waited, last.Silent)
		}
	}
}

func TestARoundGetsWhatIsLeftOfTheBudgets(t *testing.T) {
	task := schedule.Task{Tokens: 300, StartedAt: time.Now().Add(-time.Hour).UnixMilli()}
	for _, c := range []struct {
		given          plan.Task
		planLeft, want int64
		spent          bool
	}{
		{given: plan.Task{MaxTokens: 1000}, want: 700},
		{given: plan.Task{MaxTokens: 1000}, planLeft: 50, want: 50},
		{planLeft: 50, want: 50},
		{given: plan.Task{MaxTokens: 300}, spent: true},
		{given: plan.Task{DeadlineMs: time.Minute.Milliseconds()}, spent: true},
	} {
		var round command.Delegation
		spent := applyBudgets(&round, assignment{Task: task, TokensLeft: c.planLeft}, c.given)
		if (spent != "") != c.spent || !c.spent && round.MaxTokens != c.want {
			t.Errorf("%+v with %d left gave %d tokens and %q", c.given, c.planLeft, round.MaxTokens, spent)
		}
	}
}

func TestTheAnswerIsTheOneAfterABackgroundJob(t *testing.T) {
	view := status.View{Status: status.Completed, Text: "Waiting for the tests.", FollowUps: []status.View{
		{Status: status.Completed, Text: "They pass."}, {Status: status.Completed}, {Status: status.Cancelled},
	}}
	if last := lastWord(view); last.Status != status.Completed || last.Text != "They pass." {
		t.Errorf("the last word is %s: %q", last.Status, last.Text)
	}
}
