package reply

import (
	"encoding/json"

	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/plan/schedule"
	"dshmcp/logtail"
)

// PlanReceipt says that a plan, or an amendment, is on disk.
type PlanReceipt struct {
	PlanID string `json:"planId"`
	Status string `json:"status"`
	// Count is the number of tasks that the call added.
	Count int `json:"count"`
	// AlsoDropped are the first of the tasks that a drop took along, because they need one that it named.
	AlsoDropped []string `json:"alsoDropped,omitempty"`
	MoreDropped int      `json:"moreDropped,omitempty"`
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
	MoreProblems int `json:"moreProblems,omitempty"`
	// Causes group the tasks that have failed, the largest group first.
	Causes   []Cause `json:"causes,omitempty"`
	Repeated bool    `json:"repeated,omitempty"`

	// Checking are the checks and set-up commands that are running.
	Checking []RunningCheck `json:"checking,omitempty"`
	// Machines are the first of those that have some of its tasks, and cannot go on with them.
	Machines []Machine `json:"machines,omitempty"`

	// The rest is set once it has ended.
	TestsChanged []TestsChanged `json:"testsChanged,omitempty"`
	// MoreTestsChanged counts those that are not listed; dsh_read has them all.
	MoreTestsChanged int `json:"moreTestsChanged,omitempty"`
	// Artifacts and Unchanged are the first few, and the counts after them are of the rest.
	Artifacts     []Artifacts `json:"artifacts,omitempty"`
	MoreArtifacts int         `json:"moreArtifacts,omitempty"`
	Unchanged     []Unchanged `json:"unchanged,omitempty"`
	MoreUnchanged int         `json:"moreUnchanged,omitempty"`
	Check         *PlanCheck  `json:"check,omitempty"`
	FinalCheck    *Verdict    `json:"finalCheck,omitempty"`
	// ApplyCheck is how the check ended on the files that the last apply would have left.
	ApplyCheck *Verdict `json:"applyCheck,omitempty"`
	// NotRebuilt is why a drop or a sync was given up. The head is then as it was.
	NotRebuilt *Verdict `json:"notRebuilt,omitempty"`
	// Found has the entries whose items ran out in a way that the caller may not expect.
	Found         []Found         `json:"found,omitempty"`
	Cost          *prices.Cost    `json:"cost,omitempty"`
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

// Verdict is how a command ended.
type Verdict struct {
	Passed bool   `json:"passed"`
	Reason string `json:"reason,omitempty"`
	Tail   string `json:"tail,omitempty"`
}

// Cause is why some tasks failed.
type Cause struct {
	Reason string `json:"reason"`
	Count  int    `json:"count"`
}

// Found says what became of an entry's search for items.
type Found struct {
	Name string `json:"name"`
	Note string `json:"note"`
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
	// Machine is set in a home that has a pool, once the task has started. LostOn are those that it had to leave.
	Machine string   `json:"machine,omitempty"`
	LostOn  []string `json:"lostOn,omitempty"`
	// Repairs counts every time that it was sent back, for a clash too.
	Repairs      int             `json:"repairs"`
	Reason       string          `json:"reason,omitempty"`
	Tail         string          `json:"tail,omitempty"`
	Output       string          `json:"output,omitempty"`
	Result       json.RawMessage `json:"result,omitempty"`
	TestsChanged []string        `json:"testsChanged,omitempty"`
	Artifacts    *Artifacts      `json:"artifacts,omitempty"`
	// Files are the first that it has changed, and MoreFiles counts the rest.
	Files     []string `json:"files"`
	MoreFiles int      `json:"moreFiles,omitempty"`
	// Review is the last verdict on it.
	Review *schedule.Reviewed `json:"review,omitempty"`
	// Escalated is set for a second attempt. Earlier is why the attempt before this one failed.
	Escalated bool   `json:"escalated,omitempty"`
	Earlier   string `json:"earlier,omitempty"`
	// Usage and Cost cover its subagents, its reviews and that earlier attempt.
	Usage logtail.Tokens `json:"usage"`
	Cost  *prices.Cost   `json:"cost,omitempty"`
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
