package planning

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshmcp/actors/command"
	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/base/brief"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// Submit stores a plan or an amendment, whole or not at all, and sees that a supervisor runs.
func (p *Planner) Submit(ctx context.Context, caller string, spec plan.Spec) (reply.PlanReceipt, error) {
	var accepted planstore.Accepted
	ended := p.Actors.Announce(caller, spec.PlanID != "")
	defer func() { ended(accepted.PlanID) }()
	if err := spec.Validate(); err != nil {
		return reply.PlanReceipt{}, err
	}
	if err := p.Starter.NeedDSH(ctx); err != nil {
		return reply.PlanReceipt{}, err
	}

	// A caller that goes away must not leave a plan half made.
	ctx = context.WithoutCancel(ctx)
	d, err := p.draftPlan(ctx, caller, spec)
	if err != nil {
		return reply.PlanReceipt{}, err
	}
	defer d.close()
	if err := d.keepStart(ctx); err != nil {
		return reply.PlanReceipt{}, err
	}
	accepted, err = p.Store.Submit(ctx, d.Submission)
	if err != nil || accepted.Replayed {
		p.warn("an unused Git reference was left behind", d.dropStart(ctx))
	}
	if err != nil {
		return reply.PlanReceipt{}, fmt.Errorf("%w. Nothing was stored", err)
	}
	receipt := reply.PlanReceipt{
		PlanID: accepted.PlanID, Status: string(status.Accepted), Count: accepted.Count,
		Replayed: accepted.Replayed, Notes: slices.Concat(d.notes, accepted.Notes, p.noteOnStaying(ctx, d, accepted.Amended)),
	}
	for _, name := range accepted.Dropped[:min(len(accepted.Dropped), maxProblems)] {
		receipt.AlsoDropped = append(receipt.AlsoDropped, reply.Clip(name, 200))
	}
	receipt.MoreDropped = len(accepted.Dropped) - len(receipt.AlsoDropped)
	if accepted.Replayed {
		record, _ := p.Store.Resolve(ctx, accepted.PlanID)
		receipt.CurrentStatus = record.Header.Status
	}
	if err := p.Summoner.Summon(ctx); err != nil {
		receipt.Notes = append(receipt.Notes, err.Error())
	}
	return receipt, nil
}

// Try checks a plan as Submit would, stores nothing, and returns the plan as it would stand.
func (p *Planner) Try(ctx context.Context, spec plan.Spec) (*schedule.Plan, []string, error) {
	if err := spec.Validate(); err != nil {
		return nil, nil, err
	}
	d, err := p.draftPlan(ctx, news.TerminalCaller, spec)
	if err != nil {
		return nil, nil, err
	}
	defer d.close()
	tried, err := p.Store.Before(ctx, d.Submission)
	if err != nil {
		return nil, nil, err
	}
	amended, err := tried.Amend(d.Spec, d.Now)
	if len(amended.Dropped) > 0 {
		d.notes = append(d.notes, "these need a task that is dropped, and would go too: "+brief.List(amended.Dropped))
	}
	return tried, slices.Concat(d.notes, amended.Notes, p.noteOnStaying(ctx, d, amended)), err
}

// planDraft is a submission that has passed all the checks which need no stored plan.
type planDraft struct {
	planstore.Submission
	// toRun has the tasks whose models are to be checked, and the rules that they will run under.
	toRun plan.Spec
	notes []string
	// repository is open if the draft is a new plan in Git.
	repository *checkout.Repository
}

func (d *planDraft) close() {
	if d.repository != nil {
		d.repository.Close()
	}
}

func (d *planDraft) keepStart(ctx context.Context) error {
	if d.repository == nil {
		return nil
	}
	return d.repository.KeepPlan(ctx, d.New.ID, d.New.Header.Start, d.New.Header.Start)
}

func (d *planDraft) dropStart(ctx context.Context) error {
	if d.repository == nil {
		return nil
	}
	return d.repository.DropPlan(ctx, d.New.ID)
}

// draftPlan takes a valid spec.
func (p *Planner) draftPlan(ctx context.Context, caller string, spec plan.Spec) (*planDraft, error) {
	d := &planDraft{
		Submission: planstore.Submission{Caller: caller, Spec: spec, Prices: p.Config.Prices, Now: time.Now().UnixMilli()},
		toRun:      spec,
	}
	var err error
	if spec.PlanID != "" {
		err = p.draftAmendment(ctx, d)
	} else {
		err = p.draftNewPlan(ctx, d)
	}
	if err == nil {
		err = p.checkWithHost(ctx, d)
	}
	if err != nil {
		d.close()
		return nil, err
	}
	if spec.IdempotencyKey != "" {
		d.Fingerprint = command.Digest(d.Spec)
	}
	return d, nil
}

// draftAmendment takes the rules that are given again as they were, so that a whole plan can be sent again.
func (p *Planner) draftAmendment(ctx context.Context, d *planDraft) error {
	record, err := p.Store.Resolve(ctx, d.Spec.PlanID)
	if err != nil {
		return fmt.Errorf("planId %w", err)
	}
	d.Spec.PlanID = record.ID
	given, terms := d.Spec.Rules, record.Terms
	if given.Workspace != "" {
		if given.Workspace, err = paths.Directory("workspace", given.Workspace); err != nil {
			return err
		}
	}
	protect := relativeGlobs(given.Protect, terms.Workspace)
	for field, differs := range map[string]bool{
		"workspace": given.Workspace != "" && !paths.Same(given.Workspace, terms.Workspace),
		"check":     given.Check != "" && given.Check != terms.Check,
		"setup":     given.Setup != "" && terms.Setup != "" && given.Setup != terms.Setup,
		"from":      given.From != "" && !strings.EqualFold(given.From, terms.From),
		"link":      len(given.Link) > 0 && !slices.Equal(given.Link, terms.Link),
		"protect":   len(given.Protect) > 0 && !slices.Equal(protect, terms.Protect),
		"env":       len(given.Env) > 0 && command.Digest(given.Variables()) != command.Digest(terms.Variables()),
	} {
		if differs {
			return fmt.Errorf("a plan's %s cannot be changed; omit it, or omit planId for a new plan", field)
		}
	}
	if record.Header.Start == "" {
		added := plan.Rules{Setup: given.Setup, Review: given.Review, Workspace: terms.Workspace}
		if err := checkWithoutGit(added, d.Spec.Tasks); err != nil {
			return err
		}
	}
	d.Spec.Tasks = slices.Clone(d.Spec.Tasks)
	for i := range d.Spec.Tasks {
		d.Spec.Tasks[i].Model = cmp.Or(d.Spec.Tasks[i].Model, given.Model)
		d.Spec.Tasks[i].ChangesTests = d.Spec.Tasks[i].ChangesTests || given.ChangesTests
	}
	return p.findWhatWillRun(ctx, d, record)
}

// findWhatWillRun adds the plan's earlier tasks, if an amendment changes what they run on or brings a price into it.
func (p *Planner) findWhatWillRun(ctx context.Context, d *planDraft, record planstore.Record) error {
	given := d.Spec.Rules
	d.toRun = plan.Spec{Tasks: slices.Clone(d.Spec.Tasks), Rules: record.Terms.Amended(given)}
	d.toRun.MaxCost = cmp.Or(given.MaxCost, record.Header.MaxCost)
	if given.MaxCost == 0 && given.ReasoningEffort == "" && !given.Escalate.IsSet() {
		return nil
	}
	earlier, err := p.Store.AllSubmitted(ctx, record.ID)
	d.toRun.Tasks = append(d.toRun.Tasks, earlier...)
	return err
}

func (p *Planner) draftNewPlan(ctx context.Context, d *planDraft) (err error) {
	if d.Spec.Workspace, err = p.Config.NewWorkspace(d.Spec.Workspace); err != nil {
		return err
	}
	id := make([]byte, 8)
	_, _ = rand.Read(id) // it never fails
	d.New = &planstore.Record{
		ID:     planstore.IDPrefix + hex.EncodeToString(id),
		Header: schedule.Header{Repairs: plan.DefaultRepairs},
		Terms: planstore.Terms{
			Rules: d.Spec.Rules, CheckTimeoutMs: p.Config.CheckTimeoutMs, TitlePrefix: p.Config.TitlePrefix,
			TimeZone: strings.TrimPrefix(os.Getenv("TZ"), ":"), Toolchain: checkout.OwnToolchain(),
		},
	}
	terms := &d.New.Terms
	terms.Protect = relativeGlobs(terms.Protect, terms.Workspace)
	if terms.Name != "" {
		terms.Name = reply.GivenName(terms.Name, p.Config.TitlePrefix)
	}
	// No model stands between an agent and the person at a terminal, so DSH shows its questions at once.
	if d.Caller != news.TerminalCaller {
		terms.HoldMs = int64(p.Config.QuestionTimeoutMs)
	}
	return p.findStart(ctx, d)
}

// relativeGlobs takes the workspace off the globs that were given as absolute paths.
func relativeGlobs(globs []string, workspace string) (relative []string) {
	for _, glob := range globs {
		inside, isAbsolute := strings.CutPrefix(filepath.ToSlash(glob), filepath.ToSlash(workspace)+"/")
		if isAbsolute {
			glob = "/" + inside
		}
		relative = append(relative, glob)
	}
	return relative
}

// findStart snapshots the plan's start now, so that what the user edits after the receipt is no part of it.
func (p *Planner) findStart(ctx context.Context, d *planDraft) (err error) {
	terms := &d.New.Terms
	d.repository, err = p.Git.Open(ctx, terms.Workspace)
	if errors.Is(err, checkout.ErrNotRepository) {
		return checkWithoutGit(terms.Rules, d.Spec.Tasks)
	}
	if err != nil {
		return err
	}
	if err := checkout.CheckGit(ctx); err != nil {
		return err
	}
	terms.From = cmp.Or(terms.From, checkout.FromCheckout)
	d.New.Header.Pinned = !strings.EqualFold(terms.From, checkout.FromCheckout)
	start, err := d.repository.Start(ctx, terms.From)
	if err != nil {
		start, err = p.Actors.StartFrom(ctx, d.repository, terms.From)
	}
	if err != nil {
		return fmt.Errorf("from: %w", err)
	}
	d.New.Header.Start, d.New.Header.Head = start.Commit, start.Commit
	d.notes = append(d.notes, start.Notes...)
	terms.Branch, err = d.repository.PresentBranch(ctx)
	return err
}

func checkWithoutGit(rules plan.Rules, tasks []plan.Task) error {
	isReviewed := func(task plan.Task) bool { return task.Review != "" }
	for field, isGiven := range map[string]bool{
		"check": rules.Check != "", "setup": rules.Setup != "",
		"review": rules.Review != "" || slices.ContainsFunc(tasks, isReviewed),
		"link":   len(rules.Link) > 0, "protect": len(rules.Protect) > 0,
		"from": rules.From != "" && !strings.EqualFold(rules.From, checkout.FromCheckout),
	} {
		if isGiven {
			return fmt.Errorf("a plan's %s needs a Git repository, and %s is in none; omit it (a task can still have "+
				"a check of its own), or run git init there", field, rules.Workspace)
		}
	}
	return nil
}
