// Package transcript is what was said, asked, decided and run in a task, in order. It leaves out
// other tool calls, reasoning, injected context and a fork's inherited prefix.
package transcript

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"dshmcp/actors"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// The sources of an Utterance.
const (
	// Task is a delegated prompt, and Person one that was typed in DSH.
	Task      = "task"
	Person    = "person"
	Assistant = "assistant"
	Subagent  = "subagent"
	Report    = "report"
	Question  = "question"
	Answer    = "answer"
	Approval  = "approval"
	Decision  = "decision"
	Command   = "command"
	// Log is a fault in reading the record.
	Log = "log"
)

// Utterance is one entry of a task's communications record.
type Utterance struct {
	Source string `json:"source"`
	// Kind is a report's kind, a decision, how a command ended, or why a prompt has not reached the model.
	Kind string `json:"kind,omitempty"`
	Time int64  `json:"time"`
	Text string `json:"text"`
	// RequestID names a delegated prompt.
	RequestID string `json:"requestId,omitempty"`
	// Reason is why an approval was asked for.
	Reason string `json:"reason,omitempty"`
	// Directory is the folder that a command named for itself.
	Directory string `json:"directory,omitempty"`
	// Output is the end of a command's output.
	Output string `json:"output,omitempty"`
	// Failed marks a command that failed, a question that got no answer, and an approval that was not given.
	Failed bool `json:"failed,omitempty"`
}

// Whole returns all that was said, and then what is still under way, such as queued prompts.
// A Pager leaves that last part out, since an offset into it would not hold.
func Whole(task *actors.Snapshot) []Utterance {
	said, at := []Utterance{}, start(task)
	for !at.ended {
		var stretch []Utterance
		stretch, at = at.read(task)
		said = append(said, stretch...)
	}
	teller := narrator{unfinished: at.open}
	return append(said, teller.pending()...)
}

// place is a position between two stretches of a transcript. A stretch is one batch of the log.
type place struct {
	cursor logtail.Cursor
	// ownFrom is the seq of the first event that a fork did not inherit.
	ownFrom int64
	// reports counts those that lie before it.
	reports int
	// open is what began before it, and is told of later.
	open  unfinished
	ended bool
}

func start(task *actors.Snapshot) place {
	var at place
	if task.Header == nil || task.Header.ParentSession == "" {
		return at
	}
	// The reading that follows meets any fault again, and says so.
	_, _ = logtail.Scan(task.Task.LogPath, logtail.Brief, func(event logtail.Event) {
		if _, endsSeed := event.Data.(logtail.SeedEnd); endsSeed {
			at.ownFrom = event.Seq + 1
		}
	})
	return at
}

// read returns the next stretch, with the reports that were made during it.
func (at place) read(task *actors.Snapshot) (said []Utterance, next place) {
	batch, err := logtail.Read(task.Task.LogPath, at.cursor, logtail.Full)
	if batch.Restarted {
		batch, err = logtail.Batch{}, errors.New("the session log was rewritten while it was read; try again")
	}
	reports, teller := task.Mailbox.Reports[at.reports:], narrator{unfinished: at.open.clone()}
	tell := func(utterances []Utterance) {
		for _, utterance := range utterances {
			for len(reports) > 0 && reported(reports[0]).Time < utterance.Time {
				said, reports = append(said, reported(reports[0])), reports[1:]
			}
			said = append(said, utterance)
		}
	}
	for _, event := range batch.Events {
		if event.Seq >= at.ownFrom {
			tell(teller.hear(event))
		} else {
			teller.inherit(event)
		}
	}
	next = place{
		cursor: batch.Cursor, ownFrom: at.ownFrom, reports: len(task.Mailbox.Reports) - len(reports),
		open: teller.unfinished, ended: err != nil || !batch.More,
	}
	if next.ended {
		for _, report := range reports {
			said = append(said, reported(report))
		}
	}
	if err != nil {
		fault := "The record is incomplete: " + err.Error()
		said = append(said, Utterance{Source: Log, Time: task.Task.ActiveAt, Text: fault})
	}
	return said, next
}

func reported(report persistence.Report) Utterance {
	at, _ := time.Parse(time.RFC3339, report.CreatedAt)
	return Utterance{Source: Report, Kind: report.Kind, Time: at.UnixMilli(), Text: report.Message}
}

// Markdown labels each utterance with its source. The texts are quoted, so that none can pass for a label.
// It leaves out commands, which a model would pay to read and can ask for by themselves.
func Markdown(said []Utterance) string {
	var record strings.Builder
	quoting := strings.NewReplacer("\r\n", "\n> ", "\r", "\n> ", "\n", "\n> ")
	for _, utterance := range said {
		if utterance.Source == Command {
			continue
		}
		label := strings.TrimSpace(utterance.Source + " " + utterance.Kind)
		at := time.UnixMilli(utterance.Time).UTC().Format(time.RFC3339)
		text := utterance.Text
		if utterance.Directory != "" {
			text += "\n\nIn " + utterance.Directory
		}
		if utterance.Reason != "" {
			text += "\n\n" + utterance.Reason
		}
		fmt.Fprintf(&record, "## %s, %s\n\n> %s\n\n", label, at, quoting.Replace(text))
	}
	return record.String()
}
