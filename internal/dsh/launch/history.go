package launch

import (
	"encoding/json"
	"fmt"
	"time"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/base/sharedfile"
)

const (
	// firstPause follows a failed start, and doubles with each further one.
	firstPause = time.Minute
	maxPause   = time.Hour
	// A DSH that boots well and then dies is started at most maxStarts times within startsWindow.
	maxStarts    = 5
	startsWindow = 10 * time.Minute
)

// history is what became of the latest starts by one recipe. Only the booter writes it.
type history struct {
	Recipe    string      `json:"recipe"`
	ChangedAt time.Time   `json:"changedAt"`
	Starts    []time.Time `json:"starts"`
	PID       int         `json:"pid"`
	// Failures counts the failed starts in a row, and Failure describes the last.
	Failures int    `json:"failures"`
	Failure  string `json:"failure,omitempty"`
}

func (s *Starter) historyPath() string { return s.path("dsh-start.json") }

// readHistory forgets the starts of another recipe, so that a mended command is tried at once.
func (s *Starter) readHistory(r recipe) (h history) {
	data, _ := sharedfile.ReadFile(s.historyPath())
	if json.Unmarshal(data, &h) != nil || h.Recipe != r.digest() {
		return history{Recipe: r.digest()}
	}
	return h
}

func (s *Starter) writeHistory(h history) error {
	h.ChangedAt = time.Now()
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return atomicfile.Write(s.historyPath(), data, 0o600)
}

// begin counts a start as failed until DSH has answered.
func (h history) begin(now time.Time) history {
	h.Starts = append(h.Starts[max(0, len(h.Starts)+1-maxStarts):], now)
	h.PID, h.Failures, h.Failure = 0, h.Failures+1, "dshmcp was ended before it had seen DSH answer."
	return h
}

// pause is an error that explains itself while it is too early for another start.
func (h history) pause(now time.Time) error {
	var until time.Time
	var why string
	switch {
	case now.Before(h.ChangedAt): // the clock was set back
	case h.Failures > 0:
		const longestShift = 10
		until = h.ChangedAt.Add(min(firstPause<<min(h.Failures-1, longestShift), maxPause))
		why = "dsh_command failed: " + h.Failure
	case len(h.Starts) >= maxStarts:
		until = h.Starts[0].Add(startsWindow)
		why = fmt.Sprintf("DSH keeps ending: dsh_command has started it %d times in %.0f minutes.", maxStarts,
			startsWindow.Minutes())
	}
	if !now.Before(until) {
		return nil
	}
	return fmt.Errorf("%s\nIt is not tried again before %s, unless the user changes it or runs dshmcp start",
		why, until.Local().Format("15:04:05 MST"))
}
