package main

import (
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/dev/lab"
)

// verdict is how a run went.
type verdict struct {
	tasks, logs, reports int
	kinds                map[kind]int
	outcomes, faults     map[string]int
	mishaps              map[string]int
	// violations start with wrong, lost or doubled.
	violations []string
}

func (v *verdict) String() string {
	counts := map[string]int{}
	for _, violation := range v.violations {
		kind, _, _ := strings.Cut(violation, ":")
		counts[kind]++
	}
	return fmt.Sprintf("%d tasks, %d logs, %d reports\nrequests: %v\noutcomes: %v\nfaults: %v\nmishaps: %v\n"+
		"wrong %d, lost %d, doubled %d\n%s",
		v.tasks, v.logs, v.reports, v.kinds, v.outcomes, v.faults, v.mishaps,
		counts["wrong"], counts["lost"], counts["doubled"], strings.Join(append(v.violations, ""), "\n"))
}

func (v *verdict) violate(format string, args ...any) {
	v.violations = append(v.violations, fmt.Sprintf(format, args...))
}

func judge(rig *lab.Rig, tasks []*task, faults map[string]int) (*verdict, error) {
	truths, err := readTruths(rig.Home)
	if err != nil {
		return nil, err
	}
	v := &verdict{tasks: len(tasks), logs: len(truths), faults: faults, mishaps: rig.Model.Mishaps()}
	v.outcomes, v.kinds = map[string]int{}, map[kind]int{}
	for _, task := range tasks {
		t := truths[task.sessionID]
		if t == nil {
			v.violate("lost: %s had a receipt, but its session has no log", task.requests[0].label)
			continue
		}
		for _, r := range task.requests {
			v.kinds[r.kind]++
			v.checkRequest(r, t, func(label string) int { return rig.Model.Count(label, 0) })
		}
		v.checkReports(task.reports, t)
	}
	return v, nil
}

// checkRequest takes how often the model began each script.
func (v *verdict) checkRequest(r *request, t *truth, starts func(label string) int) {
	v.outcomes[r.told.status]++
	for _, label := range append([]string{r.label}, r.children...) {
		if starts(label) > 1 {
			v.violate("doubled: %s reached the model %d times", label, starts(label))
		}
	}
	switch turns := t.turns[r.id]; {
	case len(turns) > 1:
		v.violate("doubled: %s was taken by turns %v", r.label, turns)
	case len(turns) == 0:
		v.violate("lost: %s had a receipt and is %s, but no turn took it", r.label, r.told.status)
	default:
		v.checkOutcome(r, t)
	}
}

func (v *verdict) checkOutcome(r *request, t *truth) {
	status, output := t.ended(r)
	told := r.told
	tokens, commands := t.descendants()
	switch {
	case told.status != status || told.later != status:
		v.violate("wrong: %s (%s) was told as %s and later %s, but the logs of %s say %s", r.label, r.kind,
			told.status, told.later, t.id, status)
	case status != "completed":
	case told.output != output || output != r.answer() && output != r.followUp():
		v.violate("wrong: %s has the output %q, and the log %q", r.label, told.output, output)
	case r.kind == subagents && (told.subagentTokens != tokens || told.commands != commands):
		v.violate("wrong: the subagents of %s used %d tokens and %d commands, and their logs say %d and %d",
			r.label, told.subagentTokens, told.commands, tokens, commands)
	}
	wokeLater := t.lastTurn > t.turns[r.id][0] && t.text[t.lastTurn] == r.followUp() &&
		t.ending[t.lastTurn] == "completed"
	if wokeLater && !slices.Contains(told.followUps, r.followUp()) {
		v.violate("lost: the %s is in the log, and not in %q", r.followUp(), told.followUps)
	}
}

// checkReports allows a report that was saved just before DSH died, and so never acknowledged.
func (v *verdict) checkReports(delivered []string, t *truth) {
	v.reports += len(delivered)
	for _, report := range t.acknowledged {
		if !slices.Contains(delivered, report) {
			v.violate("lost: %s", report)
		}
	}
	inOrder := slices.DeleteFunc(slices.Clone(t.attempted), func(report string) bool { return !slices.Contains(delivered, report) })
	if len(slices.Compact(slices.Sorted(slices.Values(delivered)))) < len(delivered) {
		v.violate("doubled: the reports %q", delivered)
	} else if !slices.Equal(delivered, inOrder) {
		v.violate("wrong: the reports %q, where the agent made %q", delivered, t.attempted)
	}
}
