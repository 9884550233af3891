package reply

import (
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/checkout"
)

// Applied says what became of each task that was to be applied.
type Applied struct {
	Applied   []AppliedTask `json:"applied"`
	Conflicts []Conflict    `json:"conflicts"`
	Refused   []Refusal     `json:"refused"`
	// Checking are the plans whose check has yet to end on the files that the apply would leave.
	Checking []string `json:"checking,omitempty"`
	// Syncing are the plans that have opened again, on the checkout as it is now.
	Syncing []string `json:"syncing,omitempty"`
	// Branch is set if one was asked for, and has the work of all that are Applied.
	Branch *Branch `json:"branch,omitempty"`
	// Each of Notes about one task starts with its id.
	Notes []string `json:"notes"`
}

// Branch is one that an apply has made.
type Branch struct {
	Name    string `json:"name"`
	Commits int    `json:"commits"`
}

// AppliedTask has no Files when the checkout needed nothing.
type AppliedTask struct {
	SessionID string                `json:"sessionId"`
	Files     []checkout.FileChange `json:"files"`
	// MoreFiles counts those cut from the list.
	MoreFiles int `json:"moreFiles,omitempty"`
	// Already means that the task had work, and that all of it had been applied before.
	Already bool `json:"already,omitempty"`
	// Root is the checkout, and HasNotes is set if there is more to say. They are for a terminal.
	Root     string `json:"-"`
	HasNotes bool   `json:"-"`
}

// Conflict is a task of which nothing was applied.
type Conflict struct {
	SessionID string   `json:"sessionId"`
	Files     []string `json:"files"`
	MoreFiles int      `json:"moreFiles,omitempty"`
}

// Refusal is a task that was left as it was, and why.
type Refusal struct {
	SessionID string `json:"sessionId"`
	Reason    string `json:"reason"`
	// Cause is for a page, which words it without the remedy.
	Cause error `json:"-"`
}

// NewApplied has empty lists.
func NewApplied() Applied {
	return Applied{Applied: []AppliedTask{}, Conflicts: []Conflict{}, Refused: []Refusal{}, Notes: []string{}}
}

// Add files one task's result.
func (a *Applied) Add(sessionID string, result checkout.Result, err error) {
	switch {
	case err != nil:
		a.Refused = append(a.Refused, Refusal{Clip(sessionID, 100), err.Error(), err})
	case len(result.Conflicts) > 0:
		a.Conflicts = append(a.Conflicts, Conflict{SessionID: sessionID, Files: result.Conflicts})
	default:
		a.Applied = append(a.Applied, AppliedTask{
			SessionID: sessionID, Files: OrEmpty(result.Files), Already: result.Already,
			Root: result.Root, HasNotes: len(result.Notes) > 0,
		})
	}
	for _, note := range result.Notes {
		a.Notes = append(a.Notes, sessionID+": "+note)
	}
}

// Then adds what became of the plans that were being checked.
func (a Applied) Then(next Applied) Applied {
	isOfChecked := func(note string) bool {
		return slices.ContainsFunc(a.Checking, func(planID string) bool { return strings.HasPrefix(note, planID) })
	}
	next.Notes = append(slices.DeleteFunc(a.Notes, isOfChecked), next.Notes...)
	next.Applied, next.Conflicts = append(a.Applied, next.Applied...), append(a.Conflicts, next.Conflicts...)
	next.Refused, next.Syncing = append(a.Refused, next.Refused...), append(a.Syncing, next.Syncing...)
	return next
}

// Fit shortens the lists of files, then the texts, and only then the lists of tasks, the applied first.
func (a Applied) Fit(room int) Applied {
	for most := 256; most > 0 && len(Encode(a)) > room; most /= 2 {
		a.cutFiles(most - 1)
	}
	for most := 512; most >= 128 && len(Encode(a)) > room; most /= 2 {
		a.Refused, a.Notes = clipRefusals(a.Refused, most), slices.Clone(a.Notes)
		for n, note := range a.Notes {
			a.Notes[n] = Clip(note, most)
		}
	}
	if len(Encode(a)) <= room {
		return a
	}
	summary := fmt.Sprintf("this reply is cut: in all %d were applied, %d conflicted and %d were refused. "+
		"Asking again is safe, for fewer at a time", len(a.Applied), len(a.Conflicts), len(a.Refused))
	a.Notes = append([]string{summary}, a.Notes...)
	for len(Encode(a)) > room && len(a.Applied)+len(a.Notes)+len(a.Refused)+len(a.Conflicts) > 1 {
		switch {
		case len(a.Applied) > 0:
			a.Applied = firstHalf(a.Applied)
		case len(a.Notes) > 1:
			a.Notes = firstHalf(a.Notes)
		default:
			a.Refused, a.Conflicts = firstHalf(a.Refused), firstHalf(a.Conflicts)
		}
	}
	return a
}

func firstHalf[T any](list []T) []T { return list[:len(list)/2] }

// cutFiles leaves each conflict at least one file.
func (a *Applied) cutFiles(most int) {
	a.Applied, a.Conflicts = slices.Clone(a.Applied), slices.Clone(a.Conflicts)
	for n := range a.Applied {
		task := &a.Applied[n]
		kept := min(most, len(task.Files))
		task.Files, task.MoreFiles = task.Files[:kept], task.MoreFiles+len(task.Files)-kept
	}
	for n := range a.Conflicts {
		task := &a.Conflicts[n]
		kept := min(max(most, 1), len(task.Files))
		task.Files, task.MoreFiles = task.Files[:kept], task.MoreFiles+len(task.Files)-kept
	}
}

func clipRefusals(refusals []Refusal, most int) []Refusal {
	clipped := []Refusal{}
	for _, refusal := range refusals {
		clipped = append(clipped, Refusal{refusal.SessionID, Clip(refusal.Reason, most), refusal.Cause})
	}
	return clipped
}

// Discarded says which tasks' worktrees are gone.
type Discarded struct {
	Discarded []string  `json:"discarded"`
	Refused   []Refusal `json:"refused"`
	// MoreDiscarded and MoreRefused count those cut from the lists.
	MoreDiscarded int `json:"moreDiscarded,omitempty"`
	MoreRefused   int `json:"moreRefused,omitempty"`
}

// NewDiscarded has empty lists.
func NewDiscarded() Discarded { return Discarded{Discarded: []string{}, Refused: []Refusal{}} }

// Add files one task's result.
func (d *Discarded) Add(sessionID string, err error) {
	if err != nil {
		d.Refused = append(d.Refused, Refusal{Clip(sessionID, 100), err.Error(), err})
	} else {
		d.Discarded = append(d.Discarded, sessionID)
	}
}

// Fit shortens the list of the discarded first.
func (d Discarded) Fit(room int) Discarded {
	for len(Encode(d)) > room && len(d.Discarded)+len(d.Refused) > 0 {
		if count := len(d.Discarded); count > 0 {
			d.Discarded = firstHalf(d.Discarded)
			d.MoreDiscarded += count - len(d.Discarded)
			continue
		}
		count := len(d.Refused)
		d.Refused = firstHalf(d.Refused)
		d.MoreRefused += count - len(d.Refused)
	}
	return d
}

// CheckoutOf describes a task's worktree column, as not yet applied. It returns nil for a task with none.
func CheckoutOf(column string) *Checkout {
	worktree, err := checkout.DecodeWorktree(column)
	switch {
	case err != nil:
		return &Checkout{Error: Clip(err.Error(), 200)}
	case worktree == nil:
		return nil
	}
	return &Checkout{Path: worktree.Path, Branch: worktree.Branch, Applied: new(false)}
}
