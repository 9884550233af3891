package reply

import (
	"encoding/json"

	"dshmcp/internal/plan/schedule"
	"dshmcp/logtail"
)

// PlanReceipt says that a plan, or an amendment, is on disk.
type PlanReceipt struct {
	PlanID string `json:"planId"`
	Status string `json:"status"`
	// Count is the number of tasks that the call added.
	Count int `json:"count"`
	// Replayed means that the key was seen before, so this call added nothing new.
	// CurrentStatus is then how the plan stands.
	Replayed      bool            `json:"replayed,omitempty"`
	CurrentStatus schedule.Status `json:"currentStatus,omitempty"`
	Notes         []string        `json:"notes,omitempty"`
}

// Plan is how a plan stands, in the words of a reply.
type Plan struct {
	PlanID string                  `json:"planId"`
	Name   string                  `json:"name,omitempty"`
	Status schedule.Status         `json:"status"`
	Counts map[schedule.Status]int `json:"counts"`
	Reason string                  `json:"reason,omitempty"`
	Next   string                  `json:"next,omitempty"`

	// Problems are, until the plan ends, only those that are news.
	Problems []Problem `json:"problems,omitempty"`
	// MoreProblems counts the tasks that did not complete and are not listed; dsh_read has them all.
	MoreProblems int  `json:"moreProblems,omitempty"`
	Repeated     bool `json:"repeated,omitempty"`

	// Checking are the checks and set-up commands that are running.
	Checking []RunningCheck `json:"checking,omitempty"`

	// The rest is set once it has ended.
	TestsChanged []TestsChanged `json:"testsChanged,omitempty"`
	// MoreTestsChanged counts those that are not listed; dsh_read has them all.
	MoreTestsChanged int `json:"moreTestsChanged,omitempty"`
	// Artifacts and Unchanged are the first few, and the counts after them are of the rest.
	Artifacts     []Artifacts     `json:"artifacts,omitempty"`
	MoreArtifacts int             `json:"moreArtifacts,omitempty"`
	Unchanged     []Unchanged     `json:"unchanged,omitempty"`
	MoreUnchanged int             `json:"moreUnchanged,omitempty"`
	Check         *PlanCheck      `json:"check,omitempty"`
	Changes       *Changes        `json:"changes,omitempty"`
	Usage         *logtail.Tokens `json:"usage,omitempty"`
	SubagentUsage logtail.Tokens  `json:"subagentUsage,omitzero"`
	Results       []Result        `json:"results,omitempty"`
	// ResultsToRead counts the results when they do not fit; dsh_read has them.
	ResultsToRead int `json:"resultsToRead,omitempty"`
}

// PlanCheck is how the plan's check stands on its head.
type PlanCheck struct {
	Passed bool `json:"passed"`
	Runs   int  `json:"runs"`
	// Flaky counts the failures of any of the plan's checks that passed when they were repeated.
	Flaky int    `json:"flaky,omitempty"`
	Tail  string `json:"tail,omitempty"`
}

// RunningCheck is a command of a plan's that has not ended.
type RunningCheck struct {
	Command string `json:"command"`
	Ms      int64  `json:"ms"`
	Tail    string `json:"tail"`
}

// TestsChanged names a task whose work passes only because it changed these tests.
type TestsChanged struct {
	Name  string   `json:"name"`
	Files []string `json:"files"`
}

// Artifacts are the ignored files that a completed task made. No merge holds them.
type Artifacts struct {
	Name string `json:"name"`
	// Path is the folder that keeps them until the plan is discarded, and Files are the first few in it.
	Path  string   `json:"path"`
	Files []string `json:"files"`
	Note  string   `json:"note,omitempty"`
}

// Unchanged is a task that could have changed files and completed without, with the start of what it said.
type Unchanged struct {
	Name   string `json:"name"`
	Output string `json:"output"`
}

// Problem is a task that did not complete, or that needs a look.
type Problem struct {
	Name      string          `json:"name"`
	SessionID string          `json:"sessionId,omitempty"`
	Status    schedule.Status `json:"status"`
	Reason    string          `json:"reason"`
	Tail      string          `json:"tail,omitempty"`
}

// Result is what a task with an outputSchema gave.
type Result struct {
	Name   string          `json:"name"`
	Result json.RawMessage `json:"result"`
}

// PlanRow is one task of a plan, as dsh_read lists it.
type PlanRow struct {
	Name      string          `json:"name"`
	Status    schedule.Status `json:"status"`
	SessionID string          `json:"sessionId,omitempty"`
	// Repairs counts every time that it was sent back, for a clash too.
	Repairs      int             `json:"repairs"`
	Reason       string          `json:"reason,omitempty"`
	Tail         string          `json:"tail,omitempty"`
	Output       string          `json:"output,omitempty"`
	Result       json.RawMessage `json:"result,omitempty"`
	TestsChanged []string        `json:"testsChanged,omitempty"`
	Artifacts    *Artifacts      `json:"artifacts,omitempty"`
}

// ClipStart is Clip for a text whose end matters.
func ClipStart(text string, room int) string {
	runes := []rune(text)
	start, used := len(runes), len(CutMark)
	for start > 0 {
		_, size := FitText(string(runes[start-1]), len(`\u0000`))
		if used+size > room {
			return CutMark + string(runes[start:])
		}
		start, used = start-1, used+size
	}
	return text
}
