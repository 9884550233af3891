package web

import (
	"fmt"
	"slices"
	"testing"

	"dshmcp/internal/plan/schedule"
)

func TestConcernsAreFewAndCountEveryFailure(t *testing.T) {
	var tasks []*schedule.Task
	for i := range 100 {
		reason := "it gave up"
		if i%10 == 0 {
			reason = fmt.Sprint("fault ", i)
		}
		tasks = append(tasks, &schedule.Task{
			Position: i, Name: fmt.Sprint("all/", i), Family: "all", Status: schedule.Failed, Fault: schedule.Fault{Reason: reason},
		})
	}
	header := schedule.Header{Unrebuilt: schedule.Fault{Reason: "the check failed", Tail: "\x1b[31mred\x1b[0m"}}
	concerns := withFlaky(concernsOf(schedule.Load(header, []schedule.Group{{Name: "all"}}, tasks), nil), 2)
	var got []string
	for _, c := range concerns {
		got = append(got, fmt.Sprintf("%s|%d+%d|%s", c.Title, len(c.Tasks), c.More, c.Output))
	}
	want := []string{
		"the last drop or sync was undone: the check failed|0+0|red",
		"90 tasks failed: it gave up|6+84|",
		"1 task failed: fault 0|1+0|", "1 task failed: fault 10|1+0|", "1 task failed: fault 20|1+0|", "1 task failed: fault 30|1+0|",
		"6 tasks failed for other reasons|6+0|",
		"2 checks failed, and passed when repeated|0+0|",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
