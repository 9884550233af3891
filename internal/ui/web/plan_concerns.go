package web

import (
	"slices"

	"dshmcp/internal/base/brief"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/planning"
	"dshmcp/persistence/planstore"
)

// A concern names its first few tasks, and a plan has a concern for its commonest causes of failure.
const (
	namedTasks  = 6
	namedCauses = 5
)

// concern is something about a plan that a person should see before its diff.
type concern struct {
	// Kind is asking, halt, tests, failed, found, unchanged, artifacts or flaky.
	Kind  string    `json:"kind"`
	Title string    `json:"title"`
	Tasks []mention `json:"tasks,omitempty"`
	// More counts the tasks that are not named.
	More int `json:"more,omitempty"`
	// Output is the end of what a command printed.
	Output string `json:"output,omitempty"`
}

// mention names a task, with what is to be said of it.
type mention struct {
	Position int    `json:"position"`
	Name     string `json:"name"`
	Text     string `json:"text,omitempty"`
}

func (c *concern) add(j *schedule.Task, text string) {
	if len(c.Tasks) == namedTasks {
		c.More++
		return
	}
	c.Tasks = append(c.Tasks, mention{j.Position, j.Name, reply.Clip(text, 2*noteBytes)})
}

func (c *concern) count() int { return len(c.Tasks) + c.More }

// titled is empty for a concern with no task. Its title goes on from "2 tasks".
func (c *concern) titled(rest string) []concern {
	if c.count() == 0 {
		return nil
	}
	c.Title = counted(c.count(), "task", "tasks", rest)
	return []concern{*c}
}

// concernsOf has the most pressing first.
func concernsOf(state *schedule.Plan, unchangedRows []planstore.Row) []concern {
	asking, tests := concern{Kind: "asking"}, concern{Kind: "tests"}
	unchanged, artifacts := concern{Kind: "unchanged"}, concern{Kind: "artifacts"}
	found := concern{Kind: "found"}
	for _, j := range state.Tasks {
		if j.Finds && j.Status == schedule.Completed && noteOnFinder(j) != "" {
			found.add(j, noteOnFinder(j))
		}
		if j.Asking {
			asking.add(j, "")
		}
		if (j.Status == schedule.Completed || len(j.Landed) > 0) && len(j.TestsChanged) > 0 {
			tests.add(j, brief.List(j.TestsChanged))
		}
		if kept := artifactsOf(j); kept != "" && state.Discarded == (schedule.Discarded{}) {
			artifacts.add(j, kept)
		}
	}
	for _, row := range unchangedRows {
		unchanged.add(&row.Task, row.Output)
	}
	return reply.OrEmpty(slices.Concat(
		asking.titled("stopped to ask you"),
		haltsOf(state),
		tests.titled("passed only by changing earlier tests"),
		causesOf(state),
		found.titled("stopped finding items"),
		unchanged.titled("changed nothing"),
		artifacts.titled("made ignored files, which Apply does not bring"),
	))
}

func artifactsOf(j *schedule.Task) string {
	if j.Status != schedule.Completed || len(j.Artifacts) == 0 {
		return ""
	}
	kept := planning.ArtifactsOf(*j)
	switch {
	case kept == nil:
		return ""
	case j.Worktree == "":
		return "on the machine " + j.Machine + ", in " + kept.Path + ": " + brief.List(j.Artifacts)
	}
	return "in " + kept.Path + ": " + brief.List(j.Artifacts)
}

// haltsOf are the failures of the plan as a whole.
func haltsOf(state *schedule.Plan) (halts []concern) {
	add := func(lead string, fault schedule.Fault) {
		halts = append(halts, concern{Kind: "halt", Title: lead + fault.Reason, Output: brief.Plain(fault.Tail)})
	}
	if state.Halt.Tail != "" {
		add("", state.Halt)
	}
	if state.Unrebuilt.Reason != "" {
		add("the last drop or sync was undone: ", state.Unrebuilt)
	}
	if state.Final != nil && !state.Final.Passed {
		add("", state.Final.Fault)
	}
	return halts
}

// causesOf groups the failed tasks by their reasons, the commonest first.
func causesOf(state *schedule.Plan) (concerns []concern) {
	var reasons []string
	failed := map[string][]*schedule.Task{}
	for _, j := range state.Tasks {
		if j.Status != schedule.Failed || j.Replaced {
			continue
		}
		reason := planning.CauseOf(*j)
		if failed[reason] == nil {
			reasons = append(reasons, reason)
		}
		failed[reason] = append(failed[reason], j)
	}
	slices.SortStableFunc(reasons, func(a, b string) int { return len(failed[b]) - len(failed[a]) })
	others := concern{Kind: "failed"}
	for i, reason := range reasons {
		cause := concern{Kind: "failed"}
		for _, j := range failed[reason] {
			if i < namedCauses {
				cause.add(j, "")
			} else {
				others.add(j, reason)
			}
		}
		concerns = append(concerns, cause.titled("failed: "+reply.Clip(reason, 2*noteBytes))...)
	}
	return append(concerns, others.titled("failed for other reasons")...)
}

// withFlaky leaves the concerns that it is given as they are.
func withFlaky(concerns []concern, flaky int) []concern {
	if flaky == 0 {
		return concerns
	}
	title := counted(flaky, "check", "checks", "failed, and passed when repeated")
	return append(slices.Clip(concerns), concern{Kind: "flaky", Title: title})
}
