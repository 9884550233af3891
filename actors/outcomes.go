package actors

import (
	"context"
	"encoding/json"

	"dshmcp/actors/status"
	"dshmcp/persistence"
)

// storedOutcomes stand in for a log that no longer shows how requests ended. They are by request id.
type storedOutcomes map[string]status.View

// fillIn returns the stored outcome of a request that is otherwise unknown.
func (o storedOutcomes) fillIn(requestID string, judged status.View) status.View {
	stored, found := o[requestID]
	if found && judged.Status == status.Unknown {
		return stored
	}
	return judged
}

// readOutcomes returns a task's dismissals, and its other outcomes only if the log has failed, since those are long.
// An outcome that cannot be read leaves its request unknown.
func (s *System) readOutcomes(sessionID string, logFailed bool) storedOutcomes {
	rows, _ := s.options.Store.Outcomes(context.Background(), sessionID, logFailed)
	outcomes := storedOutcomes{}
	for _, r := range rows {
		var view status.View
		if json.Unmarshal([]byte(r.View), &view) == nil {
			outcomes[r.RequestID] = view
		}
	}
	return outcomes
}

// storeOutcome keeps how a request ended.
func (s *System) storeOutcome(ctx context.Context, requestID string, view status.View) error {
	view.Asks = nil // only DSH can say that a question is still open
	encoded, err := json.Marshal(view)
	if err != nil {
		return err
	}
	outcome := persistence.Outcome{RequestID: requestID, Dismissed: !view.Status.Final(), View: string(encoded)}
	return s.options.Store.SaveOutcome(ctx, outcome)
}
