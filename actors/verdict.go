package actors

import (
	"cmp"
	"slices"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/plan/schedule"
	"dshmcp/logtail"
	"dshmcp/persistence/planstore"
)

// A plan's task has one status, its plan's. Its log says only that the agent has stopped, and not whether
// the work then passed its checks.

// verdictInterval is how often an observed task asks how it stands in its plan, while its agent is quiet.
const verdictInterval = 250 * time.Millisecond

// AsLogged is the snapshot without a plan's verdict.
func (s *Snapshot) AsLogged() *Snapshot { return cmp.Or(s.logged, s) }

// awaitsVerdict reports whether a plan may change the task's status with no event in its log.
func (s *Snapshot) awaitsVerdict(verdict planstore.Verdict) bool {
	return verdict.Status != "" && !verdict.Status.Final() && status.Status(s.Task.Status).Final()
}

// withVerdict gives every request that a plan sent the status that the task has in that plan.
func (s *Snapshot) withVerdict(verdict planstore.Verdict) *Snapshot {
	if verdict.Status == "" {
		return s
	}
	judged, task := *s, s.News()
	judged.logged, judged.Requests = s, slices.Clone(s.Requests)
	var latest *status.View
	for i, request := range slices.Backward(s.Requests) {
		if !task.IsOfPlan(request.Record.ID) {
			continue
		}
		if latest == nil {
			latest = new(viewInPlan(request.View, verdict))
		}
		view := &judged.Requests[i].View
		view.Status, view.Phase, view.Asks = latest.Status, latest.Phase, latest.Asks
		view.Error, view.TerminationReason = latest.Error, latest.TerminationReason
		view.Reason, view.Lapsed, view.PendingReason = latest.Reason, latest.Lapsed, latest.PendingReason
		view.PendingTool, view.Retry = latest.PendingTool, latest.Retry
	}
	if current, found := judged.Current(); found && current.Over() {
		judged.Task.Status = string(StatusInPlan(current.Status, verdict.Status))
	} else if found {
		judged.Task.Status = string(current.Status)
	}
	return &judged
}

func viewInPlan(view status.View, verdict planstore.Verdict) status.View {
	inPlan := StatusInPlan(view.Status, verdict.Status)
	if inPlan == view.Status {
		return view
	}
	view.Status, view.Error, view.TerminationReason = inPlan, nil, ""
	switch inPlan {
	case status.Running:
		view.Phase = "plan"
	case status.Failed:
		view.Error = &logtail.Failure{Code: "PLAN", Message: verdict.Reason}
	}
	return view
}

// StatusInPlan is that of a plan's task. While its agent is at work, the log says more than the plan can.
func StatusInPlan(logged status.Status, inPlan schedule.Status) status.Status {
	switch {
	case inPlan == "" || !logged.Final():
		return logged
	case inPlan.Final():
		return status.Status(inPlan)
	}
	return status.Running
}
