package errand

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"

	"dshmcp/actors/plans"
	"dshmcp/internal/plan/schedule"
)

// Event is one of the scheduler's, on its way to the hub.
type Event struct {
	Type  string
	Value json.RawMessage
	// Spend is a Reviewed's, which is not stored with it.
	Spend schedule.Spend `json:",omitzero"`
}

// EventOf encodes one.
func EventOf(event schedule.Event) Event {
	value, _ := json.Marshal(event) // They are plain data.
	reviewed, _ := event.(schedule.Reviewed)
	return Event{Type: reflect.TypeOf(event).Name(), Value: value, Spend: reviewed.Spend}
}

// endingsOf lists the events with which a machine may end a piece of work. Any other would let it skip a step,
// as by approving its own work where no review was asked for.
func endingsOf(a plans.Assignment) []schedule.Event {
	ofAnyRun := []schedule.Event{schedule.CutOff{}, schedule.OutOfBudget{}, schedule.Slipped{}}
	switch a.Kind {
	case schedule.Open:
		return []schedule.Event{schedule.Opened{}, schedule.NeedsSetup{}}
	case schedule.Try:
		return []schedule.Event{schedule.Checked{}, schedule.NeedsSetup{}}
	case schedule.Prepare:
		return []schedule.Event{schedule.Prepared{}}
	case schedule.Judge:
		return []schedule.Event{schedule.Passed{}, schedule.Idle{}, schedule.Rejected{}, schedule.CutOff{}, schedule.NeedsSetup{}}
	case schedule.Run:
		if a.Task.Cause == schedule.Review {
			return append(ofAnyRun, schedule.Reviewed{}, schedule.Undecided{})
		}
		return append(ofAnyRun, schedule.Quiet{})
	}
	return []schedule.Event{schedule.Done{}}
}

// For decodes the event that ends a piece of work, without what would reach beyond its task.
func (e Event) For(a plans.Assignment) (schedule.Event, error) {
	allowed := append(endingsOf(a), schedule.Broke{})
	at := slices.IndexFunc(allowed, func(event schedule.Event) bool { return reflect.TypeOf(event).Name() == e.Type })
	if at < 0 {
		return nil, fmt.Errorf("it ended a %s with %.40q", a.Kind, e.Type)
	}
	decoded := reflect.New(reflect.TypeOf(allowed[at]))
	if err := json.Unmarshal(e.Value, decoded.Interface()); err != nil {
		return nil, err
	}
	switch event := decoded.Interface().(type) {
	case *schedule.Reviewed:
		event.Spend = e.Spend
	case *schedule.Prepared:
		event.Frozen = nil
	case *schedule.CutOff:
		event.UnheardRequests = min(max(event.UnheardRequests, 0), a.Task.Requests-a.Task.Heard)
	case *schedule.Rejected:
		event.Others = nil
	case *schedule.Broke:
		event.Others = nil
	case *schedule.Checked:
		if event.Fault != nil {
			event.Fault.Others = nil
		}
	}
	return decoded.Elem().Interface().(schedule.Event), nil
}
