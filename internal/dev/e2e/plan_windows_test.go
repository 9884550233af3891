package e2e

import (
	"testing"
	"unsafe"

	"golang.org/x/sys/windows"

	"dshmcp/actors/plans"
	"dshmcp/internal/dev/lab"
)

// confine puts a server in a job object, as a client does. It returns what ends every process of that job.
func (c *client) confine(limits uint32) (endJob func()) {
	w := c.w
	w.t.Helper()
	job, err := windows.CreateJobObject(nil, nil)
	w.must(err)
	var info windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	info.BasicLimitInformation.LimitFlags = limits | windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err = windows.SetInformationJobObject(job, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&info)), uint32(unsafe.Sizeof(info)))
	w.must(err)
	process, err := windows.OpenProcess(windows.PROCESS_SET_QUOTA|windows.PROCESS_TERMINATE, false, uint32(c.PID()))
	w.must(err)
	defer windows.CloseHandle(process)
	w.must(windows.AssignProcessToJobObject(job, process))
	return func() {
		w.must(windows.TerminateJobObject(job, 1))
		w.must(windows.CloseHandle(job))
		_ = c.Wait(w.ctx)
	}
}

// A home has one supervisor, so these cases take turns on one DSH of their own.
func TestWindowsSupervisor(t *testing.T) {
	home := private(t, "")
	// held submits a plan whose first task waits at a gate, and whose second only a supervisor can start.
	held := func(t *testing.T, label string, jobLimits uint32) (w *world, receipt reply, endJob func()) {
		w = newWorld(t, home.DSH)
		w.supervisorGone()
		c := w.serve()
		endJob = c.confine(jobLimits)
		receipt = c.plan(nil, planTask(label, "first", nil, lab.Say("one").Held(label)),
			planTask(label, "second", args{"needs": []string{"first"}}, lab.Say("two").Held(label+"-second")))
		w.reached(label)
		return w, receipt, endJob
	}
	finishesOnce := func(w *world, label string, receipt reply) {
		w.Model.Open(label)
		w.Model.Open(label + "-second")
		contains(w.t, w.cli("wait", receipt.planID()), "2 completed")
		if first, second := w.Model.Count(label+"-first", 0), w.Model.Count(label+"-second", 0); first*second != 1 {
			w.t.Errorf("the tasks ran %d and %d times", first, second)
		}
	}

	t.Run("outlives its client's job, and keeps a second one out", func(t *testing.T) {
		w, receipt, endJob := held(t, "free", windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK)
		pid := plans.PID(w.state())
		endJob()
		w.Model.Open("free")
		w.reached("free-second")
		w.cli("supervise")
		if now := plans.PID(w.state()); now != pid || !plans.Running(w.state()) {
			t.Fatalf("the supervisor was %d, and is %d", pid, now)
		}
		finishesOnce(w, "free", receipt)
	})
	t.Run("ends with a job that forbids leaving, and the next command starts another", func(t *testing.T) {
		w, receipt, endJob := held(t, "bound", 0)
		endJob()
		w.supervisorGone()
		finishesOnce(w, "bound", receipt)
	})
	t.Run("frees its lock when it is killed", func(t *testing.T) {
		w, receipt, endJob := held(t, "killed", windows.JOB_OBJECT_LIMIT_BREAKAWAY_OK)
		endJob()
		w.killSupervisor()
		w.supervisorGone()
		finishesOnce(w, "killed", receipt)
	})
}

func TestWindowsPlanIsCheckedByPowerShellMergedAndApplied(t *testing.T) {
	w := shared(t)
	w.repository()
	c := w.serve()
	// Each agent forgets its file at first, and writes it when it is sent back.
	receipt := c.plan(args{"check": "Test-Path a.txt"}, planTask("win-plan", "file",
		args{"items": []string{"x", "y"}, "check": `Test-Path "$DSHMCP_ITEM.txt"`},
		lab.Say("forgot"), writes("{item}.txt", "{item}"), lab.Say("mended")))
	c.ended(receipt).is("status", "completed", "check.passed", true)
	w.cli("apply", receipt.planID())
	w.hasFile("x.txt", "x")
	w.hasFile("y.txt", "y")
}

func TestWindowsCheckFailsWithItsOwnExitCode(t *testing.T) {
	w := shared(t)
	c := w.serve()
	checks := map[string]string{
		"program": "git rev-parse --verify no-such-thing # a comment",
		"missing": "no-such-program",
		"passes":  "git --version",
		"cache":   "$env:GOCACHE.StartsWith($env:TEMP)",
	}
	var tasks []args
	for name, check := range checks {
		tasks = append(tasks, planTask("win-exit", name, args{"check": check}))
	}
	receipt := c.plan(args{"repairs": 0}, tasks...)
	c.ended(receipt)
	rows := c.rows(receipt)
	contains(t, rows["program"].Text, "exit code 128")
	contains(t, rows["missing"].Text, "exit code 1", "no-such-program")
	rows["passes"].is("status", "completed")
	rows["cache"].is("status", "completed")
}
