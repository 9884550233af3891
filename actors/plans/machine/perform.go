package machine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors/plans"
	"dshmcp/actors/plans/errand"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// perform does an errand with all the patience that the hub has for its own work.
func (m *Machine) perform(ctx context.Context, d *duty) {
	a := d.Assignment
	// The task's times are by the hub's clock.
	a.Task.StartedAt += time.Now().UnixMilli() - d.SentAt
	leave, err := m.places.enter(ctx, place{a.PlanID, a.Position})
	if err != nil {
		return
	}
	defer leave()
	p := &performance{Worker: m.Worker, m: m, duty: d}
	event := plans.Attempts{
		Worker: p, Log: m.Log, Assignment: a,
		Progress: func(progress schedule.Progressed) {
			m.change(d, func(update *errand.Update) { update.Progress = withProgress(update.Progress, progress) })
		},
		Trouble: func(reason string) { m.change(d, func(update *errand.Update) { update.Trouble = reason }) },
	}.UntilEnded(ctx)
	if ctx.Err() != nil {
		pause.Wake(m.reviewDue) // The task may have been given up.
		return
	}
	if a.Kind == schedule.Tidy {
		m.warn("a task was not noted as put away", m.Plans.NoteTidy(ctx, a.PlanID, a.Position))
	}
	p.ending.Event = errand.EventOf(event)
	m.change(d, func(update *errand.Update) { update.Trouble, update.Ending = "", &p.ending })
}

// withProgress keeps the last word on each session.
func withProgress(all []schedule.Progressed, latest schedule.Progressed) []schedule.Progressed {
	isOutdated := func(earlier schedule.Progressed) bool { return earlier.SessionID == latest.SessionID }
	return append(slices.DeleteFunc(all, isOutdated), latest)
}

func (m *Machine) warn(what string, err error) {
	if err != nil {
		m.Log.Warn(what, zap.Error(err))
	}
}

// performance is the worker with what an errand needs around it: the code and the rows before, and the parcel after.
type performance struct {
	plans.Worker
	m    *Machine
	duty *duty
	// ending lacks only its event, once a try has ended.
	ending errand.Ending
}

func (p *performance) Do(ctx context.Context, a plans.Assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	p.ending = errand.Ending{Answer: p.duty.Dossier.Answers[a.Position]}
	a, err := p.settleIn(ctx, a)
	if err != nil {
		return nil, plans.MachineFault{Cause: err}
	}
	event, err := p.work(ctx, a, progress)
	if err != nil {
		return nil, err
	}
	if err := p.m.ownFaultIn(event, a); err != nil {
		return nil, plans.MachineFault{Cause: err}
	}
	p.ending.Tree, err = p.sendWork(ctx, a, event)
	switch {
	case errors.Is(err, checkout.ErrTooLarge) && a.Kind == schedule.Judge:
		event = schedule.Rejected{Fault: schedule.Fault{Reason: err.Error()}}
	case err != nil && a.Kind == schedule.Tidy && ctx.Err() == nil:
		p.m.Say("The work of %s stays here: %v", a.Task.Name, err)
	case err != nil:
		return nil, plans.MachineFault{Cause: err}
	}
	if err := p.gatherFindings(ctx, a); err != nil {
		return nil, plans.MachineFault{Cause: err}
	}
	return event, nil
}

// settleIn returns the assignment as it holds on this machine.
func (p *performance) settleIn(ctx context.Context, a plans.Assignment) (plans.Assignment, error) {
	clone, err := checkout.CloneIn(p.m.Folder, a.PlanID, p.duty.Origin)
	if err != nil {
		return a, err
	}
	a.Terms.Workspace, a.Terms.Toolchain, a.Terms.Link = clone.Workspace(), checkout.OwnToolchain(), nil
	// The hub holds the work to the earlier tests, whatever is found here.
	a.Terms.ChangesTests = true
	var task *schedule.Task
	if a.IsOfTask() {
		task = &a.Task
		if err := p.m.abandonEarlier(ctx, a); err != nil {
			return a, err
		}
	}
	record := planstore.Record{ID: a.PlanID, Terms: a.Terms, Header: a.Header}
	if err := p.m.Plans.TakeDossier(ctx, record, task, p.duty.Dossier); err != nil {
		return a, err
	}
	if a.Kind == schedule.Tidy {
		return a, nil // A session has to be stopped, whatever has become of the repository.
	}
	return a, p.m.bringCode(ctx, clone, &p.duty.Errand)
}

func (p *performance) work(ctx context.Context, a plans.Assignment, progress func(schedule.Progressed)) (schedule.Event, error) {
	if a.Kind == schedule.Open {
		return p.openOnce(ctx, a)
	}
	if a.Kind == schedule.Run && len(p.duty.Shares) > 0 {
		// The next beat brings one too, but the hub may be gone by then. Without a DSH, the work finds that out.
		_ = p.m.plugin().ShareBudgets(ctx, p.duty.Shares)
	}
	return p.Worker.Do(ctx, a, progress)
}

// openOnce remembers a pass, since each new supervisor on the hub asks again.
func (p *performance) openOnce(ctx context.Context, a plans.Assignment) (schedule.Event, error) {
	keyOf := func(opened schedule.Opened) string { return fmt.Sprint(a.Start, opened, a.Terms.Setup) }
	for _, opened := range []schedule.Opened{{}, {Installed: true}} {
		if hasPassed, err := p.m.Plans.HasPassed(ctx, a.PlanID, keyOf(opened)); hasPassed || err != nil {
			return opened, err
		}
	}
	event, err := p.Worker.Do(ctx, a, nil)
	if opened, isOpened := event.(schedule.Opened); isOpened {
		p.m.Say("Ready for %s.", a.PlanID)
		err = p.m.Plans.SavePass(ctx, a.PlanID, keyOf(opened))
	}
	return event, err
}

// ownFaultIn keeps a task from being blamed, and its plan from being paused, for what is wrong with this machine.
func (m *Machine) ownFaultIn(event schedule.Event, a plans.Assignment) error {
	switch event := event.(type) {
	case schedule.NeedsSetup:
		if event.OfMachine && a.IsOfTask() {
			return errors.New(event.Reason)
		}
	case schedule.Checked:
		if event.Fault != nil {
			return m.tryDisk()
		}
	case schedule.Rejected, schedule.Broke:
		return m.tryDisk()
	}
	return nil
}

func (p *performance) gatherFindings(ctx context.Context, a plans.Assignment) (err error) {
	if a.Kind == schedule.Run || a.Kind == schedule.Judge {
		if p.ending.Answer, err = p.m.Plans.FullAnswer(ctx, a.PlanID, a.Position); err != nil {
			return err
		}
	}
	if a.Kind != schedule.Run && a.Kind != schedule.Tidy {
		p.ending.Checks, err = p.m.Plans.TakeCheckCounts(ctx, a.PlanID)
	}
	return err
}
