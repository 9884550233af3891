package display

import (
	"dshmcp/internal/checkout"
	"dshmcp/internal/reply"
)

// Applied writes what each task brought. With named, it says which task that was.
func (s *Screen) Applied(tasks []reply.AppliedTask, dryRun, named bool) {
	verb := "Applied"
	if dryRun {
		verb = "Would apply"
	}
	for _, task := range tasks {
		label := ""
		if named {
			label = ShortID(task.SessionID) + ": "
		}
		switch {
		case len(task.Files) > 0:
			s.Say("%s%s to %s, unstaged:", label, verb, task.Root)
			s.Files(task.Files)
		case task.Already:
			s.Say("%s%s already has these changes, or was given them before; --again brings back any that were undone.",
				label, task.Root)
		case task.HasNotes:
			s.Say("%sNothing was applied.", label)
		default:
			s.Say("%sThe task changed nothing.", label)
		}
	}
}

// Branched writes what a new branch has.
func (s *Screen) Branched(outcome reply.Applied, dryRun bool) {
	branch, verb := outcome.Branch, "Made"
	if dryRun {
		verb = "Would make"
	}
	if outcome.Applied[0].Already {
		s.Say("The branch %s already has this work.", branch.Name)
		return
	}
	s.Say("%s the branch %s, with %s. Your checkout is as it was.", verb, branch.Name, plural(branch.Commits, "commit"))
	for _, task := range outcome.Applied {
		s.Files(task.Files)
	}
}

// NotApplied writes the conflicts, refusals and notes of an apply.
func (s *Screen) NotApplied(outcome reply.Applied, synced bool) {
	for _, conflict := range outcome.Conflicts {
		s.Say("%s: nothing was applied: it conflicts with the checkout in %s",
			conflict.SessionID, checkout.ListNames(conflict.Files))
	}
	s.Refused(outcome.Refused)
	for _, note := range outcome.Notes {
		s.Say("%s", note)
	}
	if len(outcome.Conflicts) > 0 && !synced {
		s.Say("With --on-conflict sync, the conflicts are marked in the task's worktree for its agent to settle.")
	}
}

// Refused writes why tasks were left as they were.
func (s *Screen) Refused(refusals []reply.Refusal) {
	for _, refusal := range refusals {
		s.Say("dshmcp: %s: %s", refusal.SessionID, refusal.Reason)
	}
}
