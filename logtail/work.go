package logtail

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

// This file has the events of work that outlasts a turn: subagents, goals, jobs and reminders.

// Reloaded means that DSH loaded the session anew, so nothing that ran before it still runs.
type Reloaded struct{}

// Subagent names a child session that has just been made.
type Subagent struct {
	ID string
	// Name is what the results of tools call it, from DSH 0.2.2. Its messages still carry the ID.
	Name string `json:",omitzero"`
}

// SubagentLabel is, in a subagent's own log, the name that its parent gave it.
type SubagentLabel string

// Goal is a change to the session's goal.
type Goal struct {
	// Operation is create, edit, pause, resume, complete, block or clear.
	Operation string
	// Blocked says why, for the operation block.
	Blocked Failure
}

// JobStart is the start of a job. DSH 0.2 also runs each ordinary command as one.
type JobStart struct{ ID, CallID string }

// JobEnd is the end of a job.
type JobEnd struct {
	ID, CallID string
	// Cause is "producer" for a job that ended by itself, "kill" or "teardown".
	Cause string
	Exit  Exit
}

// Todos is the agent's list of steps, summed up.
type Todos struct {
	Done    int    `json:"done"`
	Total   int    `json:"total"`
	Current string `json:"current,omitempty"`
}

// Deliverable is a file that the agent handed over.
type Deliverable struct {
	Path        string `json:"path"`
	Description string `json:"description,omitempty"`
}

// Presented lists the files of one call of the present tool.
type Presented []Deliverable

// Directory is the session's new working directory.
type Directory string

// ApprovalAsked is a tool's request for a wider permission.
type ApprovalAsked struct{ ID, CallID, ToolName, Reason string }

// ApprovalDecided answers an ApprovalAsked.
type ApprovalDecided struct{ ID, Outcome string }

// Note is what dshmcp's plugin records of things that DSH does not log. It
// travels as a message that enters the inbox and is taken out again at once.
type Note struct {
	Kind string `json:"kind"`
	// Reason is the budget that caused a stop, and empty for a cancel.
	Reason string `json:"reason"`
	// Prompts are those whose work is stopped.
	Prompts []string `json:"prompts"`
	// IDs name subagents, jobs, reminders, or GoalID.
	IDs []string `json:"ids"`
	// Unstopped are those that a stop could not end. They are not among IDs.
	Unstopped []string `json:"unstopped,omitempty"`
	// Parent is the session that started the subagent of a NoteSubagent.
	Parent string `json:"parent"`
}

// The kinds of Note.
const (
	// NoteStopping begins the stop of the work of Prompts.
	NoteStopping = "stopping"
	// NoteStopped says that IDs have ended, and that the stop of Prompts is complete.
	NoteStopped = "stopped"
	// NoteIdle says that no subagent, workflow or goal is at work, whatever the log shows.
	NoteIdle = "idle"
	// NoteSubagent names a child on a DSH that does not.
	NoteSubagent = "subagent"
)

const (
	// GoalID stands for the session's goal, of which there is at most one.
	GoalID = "goal"
	// PluginID is the sender of what dshmcp's plugin tells the agent.
	PluginID = "dshmcp"

	noteIDPrefix = PluginID + "-note-"
)

// QuestionID is the sender of the answer to a question that has outlasted its call.
func QuestionID(callID string) string { return "question " + callID }

// Sender says which background work a message is from. It is zero for any other message.
type Sender struct {
	// ID names a subagent, a job, a reminder, GoalID, PluginID or a QuestionID.
	ID string
	// Ended is set when this is the sender's last word.
	Ended bool
	// Round counts a goal's rounds.
	Round int
	// Exit is how a job ended.
	Exit Exit
}

var (
	noticedJob  = regexp.MustCompile(`^background job (\S+)`)
	dueReminder = regexp.MustCompile(`schedule_id(?:_json)?"?: ?"([^"]+)"`)
)

func firstText(message gjson.Result) string { return message.Get("content.0.text").Str }

func capture(pattern *regexp.Regexp, text string) string {
	if match := pattern.FindStringSubmatch(text); match != nil {
		return strings.Clone(match[1])
	}
	return ""
}

func decodeSender(message Message, data, source gjson.Result) Sender {
	kind := message.Source
	if kind == "plugin" { // before v4 a plugin's name is a field of its own
		kind = source.Get("plugin").Str
	}
	switch strings.TrimPrefix(kind, "plugin:") {
	case "subagent-settled":
		return Sender{ID: field(source, "senderSessionId"), Ended: true}
	case "agent-message", "subagent-report":
		return Sender{ID: field(source, "senderSessionId")}
	case "goal":
		return Sender{ID: GoalID, Round: int(source.Get("round").Int())}
	case "tool-jobs":
		text := firstText(data)
		return Sender{ID: capture(noticedJob, text), Ended: true, Exit: jobStatusExit(text)}
	case "schedule":
		text := firstText(data)
		// Repeating reminders come as a batch.
		return Sender{ID: capture(dueReminder, text), Ended: !strings.HasPrefix(text, "[SCHEDULE REMINDER BATCH]")}
	case "user-question-reply":
		return Sender{ID: QuestionID(field(source, "callId")), Ended: true}
	case PluginID:
		return Sender{ID: PluginID}
	}
	return Sender{}
}

func decodeNote(message Message, data gjson.Result) *Note {
	if !strings.HasPrefix(message.ID, noteIDPrefix) {
		return nil
	}
	note := new(Note)
	if err := json.Unmarshal([]byte(firstText(data)), note); err != nil {
		return nil
	}
	return note
}

func decodeSubagent(data gjson.Result, _ Detail) any {
	return Subagent{ID: field(data, "childId"), Name: field(data, "name")}
}

func decodeSubagentLabel(data gjson.Result, _ Detail) any { return SubagentLabel(field(data, "label")) }

func decodeGoal(data gjson.Result, _ Detail) any {
	reason := data.Get("goal.blockedReason")
	return Goal{
		Operation: field(data, "operation"),
		Blocked:   Failure{Code: field(reason, "code"), Message: field(reason, "message")},
	}
}

func decodeJobStart(data gjson.Result, _ Detail) any {
	job := decodeJob(data)
	return JobStart{ID: job.ID, CallID: job.CallID}
}

func decodeJobEnd(data gjson.Result, _ Detail) any { return decodeJob(data) }

// decodeJob makes one pass, since each command has two such rows, and each repeats its text.
func decodeJob(data gjson.Result) (job JobEnd) {
	var state, detail string
	data.ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "jobId":
			job.ID = strings.Clone(value.Str)
		case "toolCall":
			job.CallID = field(value, "callId")
		case "cause":
			job.Cause = strings.Clone(value.Str)
		case "status":
			state = value.Str
		case "detail":
			detail = value.Str
		}
		return true
	})
	job.Exit = jobExit(state, detail)
	return job
}

func decodeTodos(data gjson.Result, _ Detail) any {
	var todos Todos
	for _, todo := range data.Get("todos").Array() {
		todos.Total++
		state := todo.Get("status").Str
		if state == "completed" {
			todos.Done++
		}
		if state == "in_progress" && todos.Current == "" {
			todos.Current = field(todo, "content")
		}
	}
	return todos
}

func decodePresented(data gjson.Result, _ Detail) any {
	var files Presented
	for _, file := range data.Get("files").Array() {
		files = append(files, Deliverable{Path: field(file, "path"), Description: field(file, "description")})
	}
	return files
}

func decodeDirectory(data gjson.Result, _ Detail) any { return Directory(field(data, "cwd")) }

func decodeApprovalAsked(data gjson.Result, _ Detail) any {
	return ApprovalAsked{
		ID: field(data, "id"), CallID: field(data, "callId"),
		ToolName: field(data, "toolName"), Reason: field(data, "reason"),
	}
}

func decodeApprovalDecided(data gjson.Result, _ Detail) any {
	return ApprovalDecided{ID: field(data, "id"), Outcome: field(data, "outcome")}
}
