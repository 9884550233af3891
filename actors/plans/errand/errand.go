// Package errand is what a hub and its machines say to each other. An errand is a piece of a plan's work that is
// done on another machine.
//
// Each machine's account has two tables and a store of files. The hub puts an errand in Wanted, and takes it out once
// it has ended or is no longer wanted. The machine keeps its latest Update under the same key in Told.
package errand

import (
	"fmt"
	"time"

	"dshmcp/actors/plans"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// The buckets of an account.
const (
	Wanted = "want"
	Told   = "told"
	Files  = "files"
)

const (
	// CallPatience bounds a call in either direction.
	CallPatience = 30 * time.Second
	// TransferPatience bounds a file's. Without a deadline the library gives up after seconds.
	TransferPatience = 6 * time.Hour
)

// protocol rises with any change of this package's types. It tells apart two builds that have no version.
const protocol = 1

// VersionOf is what hub and machine must have in common.
func VersionOf(program string) string { return fmt.Sprintf("%s (pool %d)", program, protocol) }

// Errand has all that the work needs, but for the commits.
type Errand struct {
	// ID is new each time that the work is given. It also names the errand's parcel.
	ID         string
	Assignment plans.Assignment
	Dossier    planstore.Dossier
	Origin     checkout.Origin
	Shares     map[string]bridge.Share `json:",omitempty"`
	// SentAt is by the hub's clock, as the task's times are.
	SentAt int64
}

// Commits are those that the work reads, the plan's start first.
func (e *Errand) Commits() []string {
	a := e.Assignment
	commits := []string{a.Start}
	for _, change := range a.Task.Unlanded {
		commits = append(commits, change.From, change.To)
	}
	return append(commits, a.Head)
}

// Update is how an errand stands.
type Update struct {
	ID string
	// Progress has the last word on each session.
	Progress []schedule.Progressed `json:",omitempty"`
	// Trouble is why the work stands still.
	Trouble string  `json:",omitempty"`
	Ending  *Ending `json:",omitempty"`
}

// Ending is how it ended, and what it has left.
type Ending struct {
	Event  Event
	Answer planstore.FullAnswer
	Checks planstore.CheckCounts
	// Tree is set if a parcel has been put in Files.
	Tree string `json:",omitempty"`
}
