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
	f := &following{round: &round{progress: func(progress schedule.Progressed) { last = progress }}}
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
	f := &following{round: &round{progress: func(progress schedule.Progressed) { last = progress }}}
	start := time.Unix(1_000_000, 0)
	unloaded := actors.Request{View: status.View{Status: status.Unknown, HostDown: true}}
	for _, waited := range []time.Duration{0, silenceLimit - time.Second, silenceLimit} {
		f.report(&alarm.Alarm{Now: start.Add(waited)}, &actors.Snapshot{LastSeq: 1}, unloaded)
		if last.Silent != (waited == silenceLimit) {
			t.Errorf("after %v silent is %t", waited, last.Silent)
		}
	}
}

func TestARoundGetsWhatIsLeftOfItsBudgets(t *testing.T) {
	var a assignment
	a.Task = schedule.Task{Spend: schedule.Spend{Tokens: 700}, TokensBefore: 100, StartedAt: time.Now().UnixMilli() - 5000}
	a.MaxTokens, a.Tokens = 9000, 4000
	for _, c := range []struct {
		task   plan.Task
		tokens int64
		spent  string
	}{
		{plan.Task{}, 0, ""},
		{plan.Task{MaxTokens: 1000}, 400, ""},
		{plan.Task{MaxTokens: 600}, 0, "its maxTokens is spent"},
		{plan.Task{DeadlineMs: 5000}, 0, "its deadline has passed"},
	} {
		var terms command.Delegation
		spent := (&round{a: a, task: c.task}).applyBudgets(&terms)
		if spent != c.spent || terms.MaxTokens != c.tokens || terms.PlanBudget.MaxTokens-terms.PlanBudget.Tokens != 5000 {
			t.Errorf("%+v gave %q and %+v", c.task, spent, terms)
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
