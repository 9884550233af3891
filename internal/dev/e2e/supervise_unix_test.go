//go:build unix

package e2e

import (
	"syscall"
	"testing"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
)

func TestASupervisorThatStaysSuitsAServiceManager(t *testing.T) {
	w := private(t, "")
	service := w.begin("", "supervise", "--stay")
	pid := service.cmd.Process.Pid
	w.until("it has the lock", func() bool { return plans.PID(w.state()) == pid })
	c := w.serve()
	c.ended(c.plan(nil, planTask("stay", "first", nil))).is("status", "completed")

	receipt := c.plan(nil, planTask("stay", "second", nil, lab.Say("ok").Held("stay")))
	w.reached("stay")
	if current := plans.PID(w.state()); current != pid {
		t.Errorf("the second plan is run by process %d, not by %d", current, pid)
	}

	// A service manager stops it in mid-plan, and takes any status but 0 for a failure.
	w.must(service.cmd.Process.Signal(syscall.SIGTERM))
	service.ends(0)
	w.Model.Open("stay")
	c.ended(receipt).is("status", "completed")
	if starts := w.Model.Count("stay-second", 0); starts != 1 {
		t.Errorf("the task started %d times", starts)
	}
	w.supervisorGone()
}
