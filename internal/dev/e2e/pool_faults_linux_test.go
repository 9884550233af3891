package e2e

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"dshmcp/actors/plans"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/dev/lab"
)

// heldTask writes a file, and then waits at a gate of its name before it answers.
func heldTask(prefix, name string) args {
	return planTask(prefix, name, args{"check": "test -f " + name + ".txt"},
		lab.Bash("echo "+name+" >> "+name+".txt"), lab.Say("I am "+name).Held(name))
}

// answered waits until a machine's own list has a task as completed, which needs no hub.
func (w *world) answered(m *lab.Machine, name string) {
	w.t.Helper()
	w.Model.Open(name)
	w.until(name+" has answered on "+m.Name, func() bool {
		pause.For(w.ctx, pollOfCommands)
		return strings.Contains(w.cli("tasks", "--home", m.Home, "--status", "completed"), name)
	})
}

func TestNoFaultOfThePoolRunsAPromptTwice(t *testing.T) {
	w := hubWorld(t, "max_running = 1\npool.patience_ms = 40000")
	w.repository()
	m := w.addMachine("box", "")
	c := w.serve()
	w.occupyHub(c)
	names := []string{"restart", "cut", "killed", "asleep"}
	var tasks []args
	for _, name := range names {
		tasks = append(tasks, heldTask("once", name))
	}
	receipt := c.plan(args{"check": "test -f a.txt"}, tasks...)
	for _, name := range names {
		w.reached(name)
	}

	m.KillJoin()
	w.answered(m, "restart")
	w.must(m.StartJoin(w.ctx))
	c.untilTask(receipt, "restart", "completed")

	m.Cable.SetCut(true)
	w.answered(m, "cut")
	w.untilMachine("box", "away")
	c.call("dsh_poll", args{"sessionId": receipt.planID(), "timeoutMs": 0}).is("status", "running", "machines.0.state", "away", "machines.0.tasks", 3)
	m.Cable.SetCut(false)
	c.untilTask(receipt, "cut", "completed")

	w.killSupervisor()
	w.Model.Open("killed")
	w.until("another supervisor has taken the task on", func() bool {
		c.call("dsh_poll", args{"sessionId": receipt.planID(), "timeoutMs": 200})
		return c.rows(receipt)["killed"].str("status") == "completed"
	})

	// The machine gives up the link while the hub sleeps. That is longer than the patience that it has left.
	w.configure(strings.Replace(string(w.read(w.state("config.toml"))), "40000", "20000", 1))
	cuts := strings.Count(m.Said(), "keeps trying")
	w.must(lab.Freeze(plans.PID(w.state()), true))
	w.answered(m, "asleep")
	w.until("the machine has given up the link", func() bool { return strings.Count(m.Said(), "keeps trying") > cuts })
	w.must(lab.Freeze(plans.PID(w.state()), false))

	c.ended(receipt).is("status", "completed", "usage.totalTokens", 4*300)
	for name, row := range c.rows(receipt) {
		row.is("machine", "box", "lostOn", nil, "output", "I am "+name)
		w.startedOnce("once-" + name)
	}
}

func TestALostMachinesTasksStartAgainAndWhatItSpentIsCounted(t *testing.T) {
	w := hubWorld(t, "max_running = 1\npool.patience_ms = 15000")
	w.repository()
	m := w.addMachine("box", "")
	c := w.serve()
	freeHub := w.occupyHub(c)
	receipt := c.plan(args{"check": "test -f a.txt"}, heldTask("lost", "late"), heldTask("lost", "stuck"))
	w.reached("late")
	w.reached("stuck")
	w.until("the hub knows of their first calls", func() bool {
		rows := c.rows(receipt)
		return rows["late"].Get("usage.totalTokens").Int()+rows["stuck"].Get("usage.totalTokens").Int() == 2*150
	})
	stuck := c.rows(receipt)["stuck"]
	m.Cable.SetCut(true)
	w.answered(m, "late")
	w.untilMachine("box", "lost")
	// Either may start first, and one of them is held, so each needs a slot.
	w.configure(strings.Replace(string(w.read(w.state("config.toml"))), "max_running = 1", "max_running = 2", 1))
	freeHub()
	c.untilTask(receipt, "late", "completed")
	w.until("the other has started again", func() bool { return w.Model.Count("lost-stuck", 1) == 2 })
	// Its old session is no longer the task's.
	c.raw("dsh_cancel", stuck.session())
	c.refused("dsh_delegate", stuck.session("instruction", "more"), "no plan takes requests")

	m.Cable.SetCut(false)
	w.until("the machine has stopped both", func() bool { return strings.Count(m.Said(), "had given up here") == 2 })
	w.Model.Open("stuck")
	// Two calls for each that completed, and for the one that ended unheard; one for the one that was stopped.
	c.ended(receipt).is("status", "completed", "usage.totalTokens", 7*150)
	for name, row := range c.rows(receipt) {
		row.is("machine", "hub", "lostOn.0", "box")
		if merged := w.onHead(receipt, name+".txt"); merged != name+"\n" {
			t.Errorf("%s.txt is %q", name, merged)
		}
	}
	contains(t, w.cli("plans", "--json"), `"tokens":1050`)
	if left, _ := filepath.Glob(filepath.Join(m.Folder(), "*.dshmcp", "[ls]*")); len(left) > 0 {
		t.Errorf("the machine still has %v", left)
	}
}

func TestAnUnwellMachineHoldsUpNoOther(t *testing.T) {
	w := hubWorld(t, "")
	w.repository()
	m := w.addMachine("box", "")
	c := w.serve()
	runPlan := func(label string, rules args) map[string]reply {
		t.Helper()
		receipt := c.plan(rules, planTask(label, "t", args{"items": numbered(2)}, lab.Bash("touch {item}.txt")))
		c.ended(receipt).is("status", "completed")
		w.startedOnce(label+"-1", label+"-2")
		rows := c.rows(receipt)
		for _, row := range rows {
			row.is("machine", "hub")
		}
		return rows
	}

	w.must(m.FillDisk(true))
	w.untilMachine("box", "unwell", "cannot be written")
	runPlan("full", nil)
	w.must(m.FillDisk(false))

	m.Kill()
	w.untilMachine("box", "unwell", "DSH is not reachable")
	runPlan("down", nil)
	w.must(m.Start(w.ctx))
	w.untilMachine("box", "ready")

	// It lacks a tool that the hub has.
	w.write(filepath.Join(filepath.Dir(w.Home), "tool"), "")
	receipt := c.plan(args{"check": "test -e ~/tool"}, heldTask("tool", "tool"))
	w.untilMachine("box", "ready", "cannot run "+receipt.planID(), "check failed")
	w.Model.Open("tool")
	c.ended(receipt).is("status", "completed")

	m.RefuseKey(true)
	runPlan("key", nil)["t/1"].is("lostOn.0", "box")
	w.untilMachine("box", "unwell", "provider refuses", "AUTH")
}

func TestMachinesKeepToTheirSharesOfABudgetWhileTheHubIsAway(t *testing.T) {
	w := hubWorld(t, "max_running = 1")
	w.repository()
	m := w.addMachine("box", "")
	c := w.serve()
	w.occupyHub(c)
	steps := []lab.Step{lab.Bash("echo 0 > spent.txt").Held("spender")}
	for i := range 20 {
		steps = append(steps, lab.Bash(fmt.Sprintf("echo %d >> spent.txt", i+1)))
	}
	receipt := c.plan(args{"maxTokens": 12 * 150}, planTask("share", "spender", nil, steps...))
	w.reached("spender")
	m.Cable.SetCut(true)
	w.until("the machine has noticed", func() bool { return strings.Contains(m.Said(), "keeps trying") })
	w.Model.Open("spender")
	w.until("it has spent its half", func() bool { return w.Model.Count("share-spender", 5) == 1 })
	w.untilMachine("box", "away")
	if w.Model.Count("share-spender", 6) > 0 {
		t.Error("the machine has spent more than its share")
	}
	// It was only held, and goes on in the same turn until the whole budget is spent.
	m.Cable.SetCut(false)
	outcome := c.ended(receipt).is("status", "cancelled", "usage.totalTokens", 12*150)
	contains(t, outcome.str("reason"), "maxTokens")
	w.startedOnce("share-spender")
}
