package web

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"

	"dshmcp/actors/news"
	"dshmcp/internal/base/advice"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/checkout"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/service/changes"
	"dshmcp/persistence/planstore"
)

// previewFiles bounds the files that an apply lists. The Diff tab has them all.
const previewFiles = 200

// The ways in which an apply ends, or would.
const (
	delivered      = "delivered"
	alreadyThere   = "already"
	nothingToApply = "nothing"
	conflicts      = "conflicts"
	failsTogether  = "red"
	changesTests   = "tests"
	refused        = "refused"
	checking       = "checking"
	settling       = "settling"
)

// order asks for one task's or plan's work, in the checkout or on a branch.
type order struct {
	ID, Branch                 string
	DryRun, Force, AcceptTests bool
	// Settle has the authors mend a conflict or a failed check.
	Settle bool
}

// delivery is what came of an order. The page words it, and offers what fits its Ending.
type delivery struct {
	Ending    string                `json:"ending"`
	Files     []checkout.FileChange `json:"files"`
	FileCount int                   `json:"fileCount"`
	Conflicts []string              `json:"conflicts,omitempty"`
	Reason    string                `json:"reason,omitempty"`
	// Output is the end of a check's.
	Output  string   `json:"output,omitempty"`
	Commits int      `json:"commits,omitempty"`
	Notes   []string `json:"notes"`
}

func (s *Server) deliver(r *http.Request, o order) (any, error) {
	ctx := lasting(r)
	application := changes.Application{
		SessionIDs: []string{o.ID}, Branch: o.Branch, DryRun: o.DryRun, Force: o.Force, AcceptTests: o.AcceptTests,
	}
	if o.Settle {
		application.OnConflict = "sync"
	}
	applied, err := s.service.Changes.Apply(ctx, application)
	if err != nil {
		return nil, err
	}
	shown := deliveryOf(applied)
	hasMarkers := slices.ContainsFunc(applied.Notes, func(note string) bool { return strings.Contains(note, checkout.HowToSettle) })
	switch {
	case shown.Ending == refused && !o.AcceptTests && s.hasChangedTests(ctx, o.ID):
		shown.Ending = changesTests
	case o.Settle && !o.DryRun && hasMarkers && !planstore.IsID(o.ID):
		// A plan prompts its own tasks. A task by itself has only had the conflicts marked.
		instruction := "Your folder now has the user's latest files. There are conflicts in " + brief.List(shown.Conflicts) +
			". Settle them. " + checkout.HowToSettle
		shown.Ending, shown.Notes = settling, []string{}
		_, err = s.request(ctx, o.ID, instruction, "")
	}
	return shown, err
}

func deliveryOf(applied reply.Applied) delivery {
	shown := delivery{Files: []checkout.FileChange{}, Notes: []string{}}
	for _, note := range applied.Notes {
		_, text, _ := strings.Cut(note, ": ")
		shown.Notes = append(shown.Notes, strings.TrimSpace(strings.TrimSuffix(text, checkout.HowToSettle)))
	}
	switch {
	case len(applied.Syncing) > 0:
		shown.Ending, shown.Notes = settling, []string{}
	case len(applied.Checking) > 0:
		shown.Ending, shown.Notes = checking, []string{}
	case len(applied.Conflicts) > 0:
		shown.Ending, shown.Conflicts = conflicts, applied.Conflicts[0].Files
	case len(applied.Refused) > 0:
		cause := applied.Refused[0].Cause
		shown.Ending, shown.Reason = refused, advice.Without(cause)
		if fault, isRed := changes.RedTogether(cause); isRed {
			shown.Ending, shown.Reason, shown.Output = failsTogether, fault.Reason, brief.Plain(fault.Tail)
		}
	case applied.Applied[0].Already:
		shown.Ending = alreadyThere
	case len(applied.Applied[0].Files) == 0 && applied.Branch == nil:
		shown.Ending = nothingToApply
	default:
		files := applied.Applied[0].Files
		shown.Ending, shown.Files, shown.FileCount = delivered, files[:min(len(files), previewFiles)], len(files)
	}
	if applied.Branch != nil {
		shown.Commits = applied.Branch.Commits
	}
	return shown
}

func (s *Server) hasChangedTests(ctx context.Context, id string) bool {
	if !planstore.IsID(id) {
		return false
	}
	tasks, _ := s.service.Store().Plans().TestsChanged(ctx, id) // without them the refusal stands as it is
	return len(tasks) > 0
}

// request continues a task. No model stands between it and the person, so DSH shows its questions at once.
func (s *Server) request(ctx context.Context, sessionID, instruction, key string) (reply.Receipt, error) {
	return s.service.Delegate(ctx, news.TerminalCaller, service.Delegation{
		SessionID: sessionID, Instruction: instruction, IdempotencyKey: key, Takeover: new(false),
	})
}

// removal asks for a discard. Without Force, one that would lose anything is not done.
type removal struct {
	ID    string
	Force bool
}

// losses are all that a discard would lose. With none, it was done.
type losses struct {
	Losses []string `json:"losses"`
}

func (s *Server) discard(r *http.Request, asked removal) (any, error) {
	ctx, lost := lasting(r), []string{}
	if planstore.IsID(asked.ID) && !asked.Force {
		artifacts, err := s.service.Store().Plans().WithArtifacts(ctx, asked.ID)
		if err != nil {
			return nil, err
		}
		for _, j := range artifacts {
			lost = append(lost, "the ignored files that "+j.Name+" made: "+brief.List(j.Artifacts))
		}
	}
	discarding := changes.Discarding{SessionIDs: []string{asked.ID}, Force: asked.Force, DryRun: len(lost) > 0}
	outcome, err := s.service.Changes.Discard(ctx, discarding)
	if err != nil || len(outcome.Refused) == 0 {
		return losses{lost}, err
	}
	cause := outcome.Refused[0].Cause
	if !errors.Is(cause, checkout.ErrHoldsWork) {
		return nil, errors.New("Nothing was discarded: " + advice.Without(cause) + ".")
	}
	return losses{append(strings.Split(advice.Without(cause), "\n"), lost...)}, nil
}
