package status

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"dshmcp/internal/base/brief"
	"dshmcp/logtail"
)

// commandOutputBytes is how much of the end of a command's output is kept.
const commandOutputBytes = 2000

// call is a tool call that has no result yet.
type call struct {
	logtail.ToolCall
	time int64
	// job is the one that it started, and jobEnd is set once that has ended.
	job    string
	jobEnd *logtail.JobEnd
	// endedMeanwhile are the subagents and jobs whose last word came before this call's result.
	endedMeanwhile []string
}

func (c *call) isCommand() bool { return c.Name == "bash" || c.Name == "pwsh" }

// isWorkflow reports whether a job runs agents, so that the work waits for it.
func isWorkflow(jobID string) bool {
	return strings.HasPrefix(jobID, "workflow-") || strings.HasPrefix(jobID, "subagent-")
}

func (t *turn) findCall(id string) *call {
	for _, c := range t.openCalls {
		if c.ID == id {
			return c
		}
	}
	return nil
}

func (t *turn) noteEnded(id string) {
	for _, c := range t.openCalls {
		c.endedMeanwhile = append(c.endedMeanwhile, id)
	}
}

func (t *turn) excuse(subagentID string) {
	for _, w := range t.works {
		w.excused = append(w.excused, subagentID)
	}
}

func (h *History) startJob(t *turn, job logtail.JobStart) {
	if c := t.findCall(job.CallID); c != nil {
		c.job = job.ID
	}
	if isWorkflow(job.ID) {
		h.start(runningWorkflow, job.ID, t.works)
	}
}

func (h *History) endJob(job logtail.JobEnd) {
	if t := h.open(); t != nil {
		if c := t.findCall(job.CallID); c != nil && c.job == job.ID {
			c.jobEnd = &job
		}
	}
	a := h.findAny(job.ID)
	if a == nil {
		return
	}
	if job.Cause == "teardown" {
		h.cutOff(a, logtail.TurnEnd{Kind: "interrupted"})
		return
	}
	if a.kind == runningWorkflow {
		h.endedWorkflow = a
		h.joinTurnThatAwaits(a)
	}
	if job.Cause != "kill" { // a job that is no longer wanted has not failed
		h.settleCommand(a, job.Exit)
	}
	h.release(a)
}

// joinTurnThatAwaits is for a workflow that a job tool is waiting for. Its result then comes in no message.
func (h *History) joinTurnThatAwaits(workflow *activity) {
	t := h.open()
	if t == nil || !slices.ContainsFunc(t.openCalls, func(c *call) bool { return c.JobID == workflow.id }) {
		return
	}
	for _, w := range workflow.works {
		t.serve(w)
	}
}

func (h *History) finishCall(t *turn, result logtail.ToolResult) {
	c := t.findCall(result.CallID)
	if c == nil {
		return
	}
	t.openCalls = slices.DeleteFunc(t.openCalls, func(other *call) bool { return other == c })

	job := c.jobLeftRunning(result)
	switch {
	case job == "":
	case isWorkflow(job):
		h.start(runningWorkflow, job, t.works)
	default:
		h.start(runningJob, job, t.works)
	}
	if c.isCommand() {
		if result.IsError {
			job = "" // DSH runs every command as a job, and this one was cut short
		}
		h.recordCommand(t, c, result, job)
		return
	}
	if c.Name == "ask_user_question" {
		h.own(logtail.QuestionID(c.ID), t.works)
		if result.Effect.Kind == logtail.LeftQuestionOpen {
			h.lateQuestions = append(h.lateQuestions, logtail.QuestionID(c.ID))
		}
	}
	if c.JobID != "" && !result.IsError {
		h.applyJobTool(c, result)
	}
	h.applyEffect(t, c, result.Effect)
}

// jobLeftRunning is the id of the job that outlasts a call, or empty.
func (c *call) jobLeftRunning(result logtail.ToolResult) string {
	switch {
	case c.jobEnd != nil:
		return ""
	case c.job != "":
		return c.job
	case result.Effect.Kind == logtail.StartedJob && !slices.Contains(c.endedMeanwhile, result.Effect.ID):
		return result.Effect.ID // before 0.2 DSH logs no events of jobs
	}
	return ""
}

// applyJobTool ends a job that the agent killed or saw end. Before 0.2 nothing else in the log says so.
func (h *History) applyJobTool(c *call, result logtail.ToolResult) {
	a := h.findAny(c.JobID)
	if a == nil || a.kind != runningJob && a.kind != runningWorkflow {
		return
	}
	if c.Name == "job_kill" {
		h.release(a)
	} else if result.JobExit.Known {
		h.settleCommand(a, result.JobExit)
		h.release(a)
	}
}

func (h *History) applyEffect(t *turn, c *call, effect logtail.Effect) {
	ofReminders := strings.HasPrefix(c.Name, "schedule_")
	if effect.Kind == logtail.StartedSubagent {
		h.learnAddress(effect.ID)
	}
	if !ofReminders {
		effect.ID = h.childID(effect.ID)
	}
	switch {
	case effect.Kind == logtail.StartedSubagent && c.Name != "run_code":
		h.discover(effect.ID, t.works)
		h.engage(h.children[effect.ID], t.works, c.time)
		if !slices.Contains(c.endedMeanwhile, effect.ID) {
			h.start(runningSubagent, effect.ID, t.works)
		}
	case effect.Kind == logtail.MessagedSubagent && c.Name == "send_message" && h.children[effect.ID] != nil:
		h.engage(h.children[effect.ID], t.works, c.time)
		h.start(runningSubagent, effect.ID, t.works)
		// A last word in the middle of the call may be its answer to the message, or be from before it.
		if slices.Contains(c.endedMeanwhile, effect.ID) {
			t.excuse(effect.ID)
		}
	case effect.Kind == logtail.InterruptedSubagent && c.Name == "interrupt_agent":
		t.excuse(effect.ID)
	case effect.Kind == logtail.SetReminder && c.Name == "schedule_create":
		h.start(setReminder, effect.ID, t.works)
	case effect.Kind == logtail.DeletedReminder && ofReminders:
		h.release(h.find(setReminder, effect.ID))
	}
}

// recordCommand takes the id of the job that the command goes on as, if it does.
func (h *History) recordCommand(t *turn, c *call, result logtail.ToolResult, job string) {
	command := &Command{StartedAt: c.time, Exit: result.Exit, Background: job != ""}
	if c.jobEnd != nil {
		command.Exit = c.jobEnd.Exit // unlike the marker, this is not something that the command could print
	}
	if !command.Exit.Known && !command.Background && !result.IsError {
		command.Exit.Known = true // success has no marker
	}
	command.Failed = result.IsError || command.Exit.Failed() || result.BadExit && c.jobEnd == nil
	if h.KeepCommands {
		command.Text = gjson.Get(c.Arguments, "command").Str
		command.Output = brief.End(result.Text, commandOutputBytes)
	}
	for _, w := range t.works {
		w.count(command, h.KeepCommands)
	}
	if command.Background {
		if h.lateCommands == nil {
			h.lateCommands = map[string]*Command{}
		}
		h.lateCommands[job] = command
	}
}

func (w *work) count(command *Command, keep bool) {
	w.counts.Commands++
	if command.Failed {
		w.counts.FailedCommands++
	}
	if keep {
		w.commands = append(w.commands, command)
	}
}

// settleCommand records how a job ended, if it is a command.
func (h *History) settleCommand(job *activity, exit logtail.Exit) {
	command := h.lateCommands[job.id]
	if command == nil {
		return
	}
	command.Exit = exit
	if exit.Failed() && !command.Failed {
		command.Failed = true
		for _, w := range job.works {
			w.counts.FailedCommands++
		}
	}
}
