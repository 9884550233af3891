package errand

import (
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// What a machine asks of the hub.
const (
	// Hello is said once a second. It is also all that can be said with a token, or by a machine that is refused.
	Hello = link.Call[Beat, Welcome]("hello")
	// Fetch returns the name of a bundle in Files. It is to be asked again for as long as it gets no answer.
	Fetch = link.Call[Lack, string]("fetch")
	// Review tells a machine what it may let go of.
	Review = link.Call[Holdings, Release]("review")
	// Count gives the hub what an abandoned attempt had used when it was stopped.
	Count = link.Call[Stopped, struct{}]("count")
)

// Sync is what the hub asks of a machine, besides link.Relayed.
const Sync = link.Call[Mirrored, Addition]("sync")

// Beat is how a machine stands.
type Beat struct {
	Version, Secret string
	// Process tells one run of `dshmcp join` from another.
	Process       string
	Slots, Checks int
	// Trouble is why it cannot work.
	Trouble string `json:",omitempty"`
	// Enrolment is set if Secret is a token's.
	Enrolment *Enrolment `json:",omitempty"`
}

// MaxNameBytes bounds the name that a machine asks for.
const MaxNameBytes = 40

// Enrolment has the hashes of the secrets with which a machine will come from now on, and did so far.
type Enrolment struct{ Name, Secret, FormerSecret string }

// Welcome answers a Beat.
type Welcome struct {
	Name string
	// IsFormer says that an Enrolment's FormerSecret still holds.
	IsFormer bool                    `json:",omitempty"`
	Shares   map[string]bridge.Share `json:",omitempty"`
}

// Codes with which a Beat is refused.
const (
	// Redial means that the machine's account is ready now, and that this connection is not in it.
	Redial = "redial"
	// Twin means that another process is at work under the machine's name, or was a moment ago.
	Twin = "twin"
	// Removed and Denied are final.
	Removed = "removed"
	Denied  = "denied"
)

// Lack asks for an errand's commits.
type Lack struct {
	ErrandID string
	Had      []string
}

// Attempt is a task's stay on one machine.
type Attempt struct {
	PlanID           string
	Position, Losses int
}

// Holdings are the plans that a machine has files of, and the attempts whose sessions it has not put away.
type Holdings struct {
	PlanIDs  []string
	Attempts []Attempt
}

// Release has those of them that are over.
type Release struct {
	// Ended plans keep only the worktrees of tasks that did not complete, and Discarded ones nothing.
	Ended, Discarded []string
	Abandoned        []Attempt
}

// Stopped has the last word on each session of an attempt.
type Stopped struct {
	Attempt
	Progress []schedule.Progressed
}

// Mirrored says how much the hub has of a session's files. A log is named by its folder and its own name.
type Mirrored struct {
	SessionID string
	Files     map[string]Extent
}

// Mailbox is the name of the file of reports.
const Mailbox = "reports"

// Addition is what the hub lacks of a session.
type Addition struct {
	// Pieces are to be written in order. With More, the rest is not set, and there are more to ask for.
	Pieces   []Piece
	More     bool
	Task     persistence.Task
	Requests []persistence.Request
	Usage    planstore.Usage
}

// Piece is added to a file or, with Afresh, replaces it.
type Piece struct {
	Name   string
	Afresh bool `json:",omitempty"`
	Data   []byte
}
