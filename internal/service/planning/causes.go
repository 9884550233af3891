package planning

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
)

// What an outcome says of the plan as a whole, when that did not simply go well.

const (
	maxCauses  = 5
	causeBytes = 200
	maxFound   = 5
)

func (d *planDescriber) addCauses(ctx context.Context) error {
	failures, err := d.planner.Store.Failures(ctx, d.record.ID)
	for _, cause := range causesOf(failures) {
		if len(reply.Encode(cause)) < d.roomLeft()/3 {
			d.reply.Causes = append(d.reply.Causes, cause)
		}
	}
	return err
}

// CauseOf is why a task failed, in words that it shares with those that differ only in their item.
func CauseOf(task schedule.Task) string {
	lead, rest, hasRest := strings.Cut(task.Fault.Reason, ": ")
	if !hasRest || task.Item == "" {
		return task.Fault.Reason
	}
	item := regexp.MustCompile(`(^|\W)` + regexp.QuoteMeta(task.Item) + `(\W|$)`)
	return lead + ": " + item.ReplaceAllString(rest, "${1}{item}${2}")
}

// causesOf groups failures by cause. If that leaves too many, it goes by how their reasons start.
func causesOf(failures []schedule.Task) []reply.Cause {
	causes := groupReasons(failures, CauseOf)
	if len(causes) > maxCauses {
		causes = groupReasons(failures, func(task schedule.Task) string {
			lead, _, _ := strings.Cut(task.Fault.Reason, ": ")
			return lead
		})
	}
	if len(causes) <= maxCauses {
		return causes
	}
	others := reply.Cause{Reason: "other causes"}
	for _, cause := range causes[maxCauses-1:] {
		others.Count += cause.Count
	}
	return append(causes[:maxCauses-1], others)
}

func groupReasons(tasks []schedule.Task, reasonOf func(schedule.Task) string) (causes []reply.Cause) {
	counts := map[string]int{}
	for _, task := range tasks {
		counts[reply.Clip(reasonOf(task), causeBytes)]++
	}
	for reason, count := range counts {
		causes = append(causes, reply.Cause{Reason: reason, Count: count})
	}
	slices.SortFunc(causes, func(a, b reply.Cause) int { return cmp.Or(b.Count-a.Count, cmp.Compare(a.Reason, b.Reason)) })
	return causes
}

func (d *planDescriber) addVerdicts() {
	header := d.record.Header
	d.reply.FinalCheck = d.verdictOf(header.Final)
	if header.Joined != nil && header.Joined.Awaited {
		d.reply.ApplyCheck = d.verdictOf(header.Joined.Verdict)
	}
	if header.Unrebuilt.Reason != "" {
		d.reply.NotRebuilt = d.verdictOf(&schedule.Verdict{Fault: header.Unrebuilt})
	}
}

func (d *planDescriber) verdictOf(verdict *schedule.Verdict) *reply.Verdict {
	if verdict == nil {
		return nil
	}
	tail := reply.ClipStart(verdict.Tail, min(3*tailBytes, d.roomLeft()/3))
	return &reply.Verdict{Passed: verdict.Passed, Reason: reply.Clip(verdict.Reason, causeBytes), Tail: tail}
}

func (d *planDescriber) addFound(ctx context.Context) error {
	finders, err := d.planner.Store.Finders(ctx, d.record.ID)
	for _, finder := range finders {
		entry := reply.Found{Name: reply.Clip(finder.Name, 200), Note: noteOn(finder)}
		if entry.Note != "" && len(d.reply.Found) < maxFound && len(reply.Encode(entry)) < d.roomLeft()/2 {
			d.reply.Found = append(d.reply.Found, entry)
		}
	}
	return err
}

// noteOn is empty for a finder whose work is plain from its tasks.
func noteOn(finder schedule.Task) string {
	switch listed := finder.Listed; {
	case listed.Stuck:
		return fmt.Sprintf("it stopped, as round %d listed the same items as the one before: %d", finder.Round, listed.Count)
	case listed.Added > 0 || listed.Count > 0:
		return ""
	case listed.Tail != "":
		return "it found nothing, and its command said: " + reply.ClipStart(listed.Tail, causeBytes)
	}
	return "it found nothing"
}
