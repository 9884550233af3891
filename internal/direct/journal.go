package direct

import (
	"fmt"

	"dshmcp/logtail"
)

// journal is the fold of a log by turn, whoever prompted each.
type journal struct {
	cursor logtail.Cursor
	title  string
	// openTurn and openStep are 0 between turns.
	openTurn, openStep int
	// endings are the TurnEnd events, a fork's inherited ones included.
	endings []logtail.Event
	// inherited counts the events of a fork's prefix.
	inherited int64
	meter     logtail.Meter
	// billed chooses the events that the meter sees; nil is all of them.
	billed func(logtail.Event) bool
}

// catchUp reads what the log has gained. With an error the journal holds all that came before it.
func (j *journal) catchUp(path string) error {
	for {
		batch, err := logtail.Read(path, j.cursor, logtail.Brief)
		if batch.Restarted {
			*j = journal{billed: j.billed}
		}
		j.cursor, j.meter.KeepSamples = batch.Cursor, true
		for _, event := range batch.Events {
			j.apply(event)
		}
		if err == nil && !batch.More && j.cursor.Header == nil {
			err = fmt.Errorf("%s holds no DSH session header", path)
		}
		if err != nil || !batch.More {
			return err
		}
	}
}

func (j *journal) apply(event logtail.Event) {
	switch data := event.Data.(type) {
	case logtail.Title:
		j.title = string(data)
	case logtail.TurnStart:
		j.openTurn, j.openStep = event.Turn, 0
	case logtail.StepStart:
		j.openStep = event.Step
	case logtail.TurnEnd:
		j.openTurn, j.openStep, j.endings = 0, 0, append(j.endings, event)
	case logtail.SeedEnd:
		j.openTurn, j.openStep, j.inherited = 0, 0, max(event.Seq, j.cursor.Header.SeedLength)
	case logtail.Compaction:
		event.Turn = max(event.Turn, j.openTurn)
		j.bill(event)
		return
	case logtail.Reply, logtail.Usage:
		j.bill(event)
		return
	}
	j.meter.Apply(event)
}

func (j *journal) bill(event logtail.Event) {
	if j.billed == nil || j.billed(event) {
		j.meter.Apply(event)
	}
}

// Failure is an ending that nobody asked for.
type Failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// Ending is a turn's ending as DSH logs it.
type Ending struct {
	Kind   string           `json:"kind"`
	Reason object           `json:"reason,omitempty"`
	Error  *logtail.Failure `json:"error,omitempty"`
}

func endingOf(end logtail.TurnEnd) *Ending {
	ending := &Ending{Kind: end.Kind, Error: end.Error}
	if end.Cause != "" {
		ending.Reason = object{"kind": end.Cause}
	}
	return ending
}

// failure is nil only for the endings that are known to be none.
func (e *Ending) failure() *Failure {
	message := map[string]string{
		"error":       "the turn ended in an error",
		"blocked":     "a DSH policy refused the turn",
		"max-tokens":  "the model reached its output limit",
		"interrupted": "DSH stopped during the turn",
	}[e.Kind]
	switch {
	case e.Kind == "completed" || e.Kind == "aborted" || e.Kind == "forked":
		return nil
	case e.Error != nil && e.Error.Message != "":
		message = e.Error.Message
	case message == "":
		message = "the turn ended in a way that this dshmcp does not know"
	}
	return &Failure{e.Kind, message}
}
