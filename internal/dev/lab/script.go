package lab

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"regexp"
	"slices"
	"time"
)

// Step is the scripted model's answer to one call.
type Step struct {
	Text      string `json:",omitempty"`
	Repeat    int    `json:",omitempty"` // send Text this many times over
	Echo      bool   `json:",omitempty"` // follow Text with the last tool result
	Reasoning string `json:",omitempty"`

	Tool string         `json:",omitempty"`
	Args map[string]any `json:",omitempty"`
	// RawArgs is sent as it stands, in place of Args.
	RawArgs string `json:",omitempty"`
	// Fill sets further arguments from what the model was told, as a real one copies an id.
	// Each is a regular expression with one group, matched against the newest tool result that fits.
	Fill map[string]string `json:",omitempty"`
	Also []Step            `json:",omitempty"` // whose tools are called in the same answer

	Status  int               `json:",omitempty"` // fail with this HTTP status; DSH retries 500, not 401
	Times   int               `json:",omitempty"` // fail only so many times, then play the rest of the step
	Error   string            `json:",omitempty"` // the failure's message
	Headers map[string]string `json:",omitempty"` // the failure's headers, such as Retry-After

	Finish string `json:",omitempty"` // finish_reason, such as "length"

	Mishap  string      `json:",omitempty"` // what it is called, if it is one
	Break   streamBreak `json:",omitempty"`
	Mishaps []Step      `json:",omitempty"` // see Despite

	Awaits string `json:",omitempty"` // see After

	Gate  string        `json:",omitempty"` // hold the answer until Model.Open
	Early int           `json:",omitempty"` // characters of text streamed before Gate and Delay
	Delay time.Duration `json:",omitempty"`

	Tokens Tokens `json:",omitzero"` // DefaultTokens if zero
}

// Tokens is the usage of one model call. Input excludes CacheHit.
type Tokens struct{ Input, CacheHit, Output int }

// DefaultTokens is the usage of a step that states none.
var DefaultTokens = Tokens{Input: 100, CacheHit: 40, Output: 10}

type script struct {
	Label string
	Steps []Step
}

var scriptPattern = regexp.MustCompile(`\[script:([\w-]+)\]`)

// Script returns prompt text that makes the model play the steps, one for each
// answer after that prompt, and then say "done". The newest script in a
// conversation rules, so the steps left over are played by any later turn: a prompt without a script,
// a goal's round, or the turn that a subagent or a job wakes.
func Script(label string, steps ...Step) string {
	data, err := json.Marshal(script{label, steps})
	if err != nil {
		panic(err) // Args that are not JSON: a mistake in the calling code
	}
	return label + "\n[script:" + base64.RawURLEncoding.EncodeToString(data) + "]"
}

var itemPattern = regexp.MustCompile(`\[item:([\w.-]+)\]`)

// ItemScript is Script for a plan's task with items.
// The model puts its item in place of each {item} in the label and steps.
func ItemScript(label string, steps ...Step) string {
	return Script(label, steps...) + "\n[item:{item}]"
}

// quotedLine is how a prompt marks data, such as another agent's instruction. The model does not act on that.
var quotedLine = regexp.MustCompile(`(?m)^> .*$`)

func findScript(text string) (found script, ok bool) {
	matches := scriptPattern.FindAllStringSubmatch(quotedLine.ReplaceAllString(text, ""), -1)
	if matches == nil {
		return found, false
	}
	data, err := base64.RawURLEncoding.DecodeString(matches[len(matches)-1][1])
	if item := itemPattern.FindStringSubmatch(text); item != nil {
		data = bytes.ReplaceAll(data, []byte("{item}"), []byte(item[1]))
	}
	ok = err == nil && json.Unmarshal(data, &found) == nil
	return found, ok
}

// Say answers with text, which ends the turn.
func Say(text string) Step { return Step{Text: text} }

// Bash runs a command in the sandbox.
func Bash(command string) Step {
	return Step{Tool: "bash", Args: map[string]any{"command": command, "description": "Run a scripted command"}}
}

// Escalate asks for approval to run a command outside the sandbox.
func Escalate(command string) Step {
	step := Bash(command)
	step.Args["sandbox_permissions"] = "danger-full-access"
	step.Args["justification"] = "The script needs full access"
	return step
}

// Ask puts one question to the user.
func Ask(id, question string, labels ...string) Step {
	options := []any{}
	for _, label := range labels {
		options = append(options, map[string]any{"label": label})
	}
	return Step{Tool: "ask_user_question", Args: map[string]any{
		"questions": []any{map[string]any{"id": id, "question": question, "options": options}},
	}}
}

// Report sends a report to the delegating client.
func Report(kind, message string) Step {
	return Step{Tool: "report_to_codex", Args: map[string]any{"kind": kind, "message": message}}
}

// GiveUp ends a plan's task as failed.
func GiveUp(reason string) Step { return Step{Tool: "give_up", Args: map[string]any{"reason": reason}} }

// Parallel calls the tools of several steps in one answer.
func Parallel(steps ...Step) Step { return Step{Also: steps} }

// Job starts a command in the background. Its end wakes the agent.
func Job(command string) Step {
	step := Bash(command)
	step.Args["run_in_background"] = true
	return step
}

// Subagent starts a child that plays a script of its own. On DSH 0.2 it runs in the background,
// and its last words wake the parent.
func Subagent(label string, steps ...Step) Step {
	return Step{Tool: "subagent", Args: map[string]any{"description": label, "prompt": Script(label, steps...)}}
}

// Goal creates a goal. When the turn ends, DSH starts round after round, each of which plays the next steps,
// until CompleteGoal or the limit.
func Goal(objective string, maxRounds int) Step {
	return Step{Tool: "create_goal", Args: map[string]any{"objective": objective, "max_goal_rounds": maxRounds}}
}

// CompleteGoal marks the goal complete. The turn goes on with the next step.
func CompleteGoal() Step { return UpdateGoal("complete") }

// UpdateGoal applies an action, such as pause or blocked, to the goal that the model last heard of.
func UpdateGoal(action string) Step {
	return Step{
		Tool: "update_goal",
		Args: map[string]any{"action": action},
		Fill: map[string]string{"goal_id": `"goal":\{"id":"([^"]+)"`, "revision": `"goal":\{.*?"revision":(\d+)`},
	}
}

// Fail answers with an HTTP status, and pairs of header and value.
func Fail(status int, headers ...string) Step {
	step := Step{Status: status, Headers: map[string]string{}}
	for pair := range slices.Chunk(headers, 2) {
		step.Headers[pair[0]] = pair[1]
	}
	return step
}

// Waiting is what the model says while its next step is not due.
const Waiting = "I am waiting for work in the background."

// JobEnded is in the notice that DSH gives an agent when one of its jobs ends.
const JobEnded = "finished [status:"

// After returns the step, due only once the model has been told this text since its script, as in
// a subagent's last words or JobEnded. Until then the model ends each turn with Waiting, which is no step.
// So a script plays the same whether the work in the background ends before the turn or after it.
func (s Step) After(text string) Step {
	s.Awaits = text
	return s
}

// Held returns the step, held at a gate.
func (s Step) Held(gate string) Step {
	s.Gate = gate
	return s
}
