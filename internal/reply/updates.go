package reply

import "dshmcp/actors/news"

// UpdatesFrame is the room that Updates take besides their tasks.
const UpdatesFrame = len(`{"tasks":[],"remaining":0000000}`)

// Updates are the tasks that have news.
type Updates struct {
	Tasks []*Update `json:"tasks"`
	// Plans are written from PlanNews, which says what they are to tell.
	Plans    []*Plan         `json:"plans,omitempty"`
	PlanNews []news.PlanItem `json:"-"`
	// Remaining counts the tasks and plans that a later wait can still report.
	Remaining int `json:"remaining"`
	// Elsewhere counts other callers' open tasks in this workspace, for a caller that has none.
	Elsewhere int `json:"elsewhere,omitempty"`
	// WillWake is set on the reply of a wait that has detached. Its conversation is woken when there is news.
	WillWake bool `json:"willWake,omitempty"`
	// Due is a peek's whole answer: false if another wait has just told the caller all that was left.
	Due bool `json:"-"`
}
