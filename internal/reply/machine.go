package reply

import "dshmcp/persistence"

// Machine is one of a pool's.
type Machine struct {
	Name string `json:"name"`
	persistence.Standing
	// Tasks counts the unfinished ones that it has.
	Tasks int `json:"tasks"`
}
