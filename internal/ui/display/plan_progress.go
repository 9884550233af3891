package display

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/planning"
)

const (
	barWidth = 20
	// checksInterval is how often a pipe is told of a check that takes long.
	checksInterval = time.Minute
	// maxLiveTasks bounds the tasks that stand under a plan's counts.
	maxLiveTasks = 12
)

// PlanProgress tells of a running plan. What has happened is kept. On a terminal the counts and the tasks that
// are at work stand below that, and a pipe gets the counts now and then.
type PlanProgress struct {
	footer
	counts               string
	stalled              []reply.Machine
	toldAt, checksToldAt time.Time
	// repairs has the number of repairs of each task, by position, that has been told of.
	repairs map[int]int
}

// PlanProgress starts the story, which Close ends.
func (s *Screen) PlanProgress() *PlanProgress {
	return &PlanProgress{footer: footer{screen: s}, repairs: map[int]int{}}
}

// IsLive reports whether what the agents are doing this moment would be shown.
func (p *PlanProgress) IsLive() bool { return p.screen.redraws }

// Show tells one step.
func (p *PlanProgress) Show(step planning.Step, now time.Time) {
	s := p.screen
	if s.redraws {
		news := s.capture(func(s *Screen) { p.tellNews(s, step) })
		p.draw(news, s.capture(func(s *Screen) { s.livePlan(step, now) }))
		return
	}
	p.tellNews(s, step)
	if !slices.Equal(step.Stalled, p.stalled) {
		s.stalledMachines(step.Stalled)
		p.stalled = step.Stalled
	}
	if counts := countsOf(step.Header.Counts); counts != p.counts && now.Sub(p.toldAt) >= pipeInterval {
		s.Say("%s", counts)
		p.counts, p.toldAt = counts, now
	}
	isLong := len(step.Checking) > 0 && step.Checking[0].Ms >= pipeInterval.Milliseconds()
	if isLong && now.Sub(p.checksToldAt) >= checksInterval {
		s.runningChecks(step.Checking)
		p.checksToldAt = now
	}
}

func (p *PlanProgress) tellNews(s *Screen, step planning.Step) {
	for _, name := range step.Completed {
		s.heading(green, "completed", name)
	}
	for _, task := range step.AtWork {
		if repairs := task.Mends + task.Clashes; repairs > p.repairs[task.Position] {
			p.repairs[task.Position] = repairs
			s.heading(yellow, fmt.Sprint("repair ", repairs), task.Name, reply.Clip(task.Fault.Reason, 200))
		}
	}
	for _, problem := range step.Problems {
		s.problem(problem)
	}
	for _, sessionID := range step.Calling {
		s.heading(yellow, "asking", "a task wants an answer or an approval; see: dshmcp show "+ShortID(sessionID))
	}
}

// livePlan writes a bar with the counts, and a line for each task that is at work, as far as the screen has room.
func (s *Screen) livePlan(step planning.Step, now time.Time) {
	header := step.Header
	summary := []string{countsOf(header.Counts), count(header.Tokens) + " tokens"}
	if header.StartedAt > 0 {
		summary = append(summary, span(now.Sub(time.UnixMilli(header.StartedAt))))
	}
	if !header.Opened {
		summary = append([]string{"getting ready"}, summary...)
	}
	s.heading(bold, s.fitted(bar(header)+" "+strings.Join(summary, ", ")))

	s.runningChecks(step.Checking)
	s.stalledMachines(step.Stalled)

	room := maxLiveTasks
	if _, height := s.size(); height > 0 {
		room = min(room, max(height-3-len(step.Checking)-len(step.Stalled), 0))
	}
	shown := step.AtWork[:min(len(step.AtWork), room)]
	var cells [][]cell
	for _, task := range shown {
		cells = append(cells, []cell{
			{text: "  " + task.Name}, {strings.TrimSpace(ShortID(task.SessionID) + " " + task.Machine), dim}, taskStanding(task.Task),
			{text: span(now.Sub(time.UnixMilli(task.StartedAt)))}, {activityOf(task.Request), dim},
		})
	}
	s.table([]column{{narrowest: 14}, {}, {}, {right: true}, {narrowest: 10}}, cells)
	if more := len(step.AtWork) - len(shown); more > 0 {
		s.heading(dim, fmt.Sprintf("  and %d more at work", more))
	}
}

// bar is filled by the share of a plan's tasks that have ended.
func bar(header schedule.Header) string {
	ended := 0
	for status, tasks := range header.Counts {
		if status.Final() {
			ended += tasks
		}
	}
	filled := barWidth * ended / max(header.TaskCount(), 1)
	return "[" + strings.Repeat("#", filled) + strings.Repeat("-", barWidth-filled) + "]"
}

func taskStanding(task schedule.Task) cell {
	switch {
	case task.Asking:
		return cell{"needs you", yellow}
	case task.Status == schedule.Running && (task.Cause == schedule.Mend || task.Cause == schedule.Clash):
		return cell{"repairing", cyan}
	}
	return cell{string(task.Status), cyan}
}

// activityOf takes nil for a request that is not known.
func activityOf(request *reply.State) string {
	if request == nil || request.Status != status.Running {
		return ""
	}
	return strings.Join(append([]string{doing(*request)}, progressNotes(*request)...), ", ")
}
