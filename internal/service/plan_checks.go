package service

import (
	"context"
	"fmt"

	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
)

const (
	maxRunningChecks  = 4
	maxTestsChanged   = 10
	checkCommandBytes = 200
)

// RunningChecks asks DSH, which runs them, so that nothing stale is shown after a crash. A busy DSH gives none.
func (s *Service) RunningChecks(ctx context.Context, planID string) (running []reply.RunningCheck) {
	ctx, cancel := context.WithTimeout(ctx, glancePatience)
	defer cancel()
	checks, _ := s.Plugin().RunningChecks(ctx, planID)
	for _, check := range checks[:min(len(checks), maxRunningChecks)] {
		running = append(running, reply.RunningCheck{
			Command: reply.Clip(check.Command, checkCommandBytes), Ms: check.Ms, Tail: reply.ClipStart(check.Tail, tailBytes/2),
		})
	}
	return running
}

func (d *planDescriber) addChecking(ctx context.Context) {
	d.reply.Checking = d.service.RunningChecks(ctx, d.record.ID)
	for len(d.reply.Checking) > 0 && d.roomLeft() < 0 {
		d.reply.Checking = d.reply.Checking[:len(d.reply.Checking)-1]
	}
}

// addTestsChanged always names the first task, since a caller must not miss that there are some.
func (d *planDescriber) addTestsChanged(ctx context.Context) error {
	jobs, err := d.service.plans.TestsChanged(ctx, d.record.ID)
	if len(jobs) == 0 {
		return err
	}
	d.reply.Next = "show the user the changed tests; dsh_apply needs acceptTests"
	for i, job := range jobs[:min(len(jobs), maxTestsChanged)] {
		entry := reply.TestsChanged{Name: reply.Clip(job.Name, 200)}
		for _, file := range job.TestsChanged[:min(len(job.TestsChanged), maxPlanFiles)] {
			entry.Files = append(entry.Files, reply.ClipStart(file, 120))
		}
		if i > 0 && len(reply.Encode(entry)) > d.roomLeft()/2 {
			break
		}
		d.reply.TestsChanged = append(d.reply.TestsChanged, entry)
	}
	d.reply.MoreTestsChanged = len(jobs) - len(d.reply.TestsChanged)
	return nil
}

// refuseChangedTests holds back a plan's work, or with a sessionID that task's, if earlier tests fail on it.
func (s *Service) refuseChangedTests(ctx context.Context, planID, sessionID string) error {
	jobs, err := s.plans.TestsChanged(ctx, planID)
	var changes []string
	for _, job := range jobs {
		if sessionID == "" || sessionID == job.SessionID {
			changes = append(changes, fmt.Sprintf("%s (%s)", job.Name, schedule.ListFiles(job.TestsChanged)))
		}
	}
	if len(changes) == 0 {
		return err
	}
	return fmt.Errorf("the check fails with the tests as they were before these tasks changed them: %s. "+
		"Read the diff; acceptTests (--accept-tests) applies it", schedule.ListFiles(changes))
}

func (s *Service) refuseChangedTestsOf(ctx context.Context, sessionID string) error {
	planID, _, err := s.plans.OwnerOf(ctx, sessionID)
	if planID == "" {
		return err
	}
	return s.refuseChangedTests(ctx, planID, sessionID)
}
