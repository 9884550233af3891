package listing

import (
	"dshmcp/internal/checkout"
	"dshmcp/internal/reply"
)

// Fate is what became of work that has to be applied. It is empty for any other.
type Fate string

// Work that was applied stays Applied when its worktree is discarded.
const (
	NotApplied Fate = "not applied"
	Applied    Fate = "applied"
	Discarded  Fate = "discarded"
)

// OnBranch is the Fate of work that a branch was made of.
func OnBranch(name string) Fate { return Fate("on branch " + name) }

// Locate brings a row's worktree up to date, and gives the row its Fate.
func (l *Lister) Locate(row *Row) { row.Worktree, row.Fate = l.standing(row.Worktree) }

// Standing brings a reply's worktree up to date. It returns nil for none, and for one that was discarded.
func (l *Lister) Standing(described *reply.Checkout) *reply.Checkout {
	now, _ := l.standing(described)
	return now
}

func (l *Lister) standing(described *reply.Checkout) (*reply.Checkout, Fate) {
	if described == nil || described.Error != "" {
		return described, ""
	}
	worktree := l.git.Locate(checkout.Worktree{Path: described.Path, Branch: described.Branch})
	if l.git.IsForgotten(worktree) {
		return nil, ""
	}
	applied, removed := l.git.IsApplied(worktree), l.git.Removed(worktree)
	now := &reply.Checkout{Path: worktree.Path, Branch: worktree.Branch, Applied: &applied}
	if removed {
		now = nil
	}
	if applied {
		return now, Applied
	}
	switch branch := l.git.BranchOf(worktree.Name()).Name; {
	case branch != "":
		return now, OnBranch(branch)
	case removed:
		return now, Discarded
	}
	return now, NotApplied
}
