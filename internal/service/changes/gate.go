package changes

import (
	"context"
	"errors"
	"fmt"
	"time"

	"dshmcp/internal/base/advice"
	"dshmcp/internal/checkout"
	"dshmcp/internal/plan/schedule"
	"dshmcp/internal/reply"
	"dshmcp/persistence/planstore"
)

// gate lets a plan's work through only onto files on which its check has passed. The supervisor runs that check,
// so it goes on when the call has returned.
type gate struct {
	*applying
	repository *checkout.Repository
	record     planstore.Record
	// headTree has passed already.
	headTree string
	notes    []string
}

// unchecked is the error of a tree that has no verdict yet.
type unchecked string

func (unchecked) Error() string { return "the plan's check has not run on these files" }

// redTogether is the error of one that has failed.
type redTogether schedule.Fault

func (r redTogether) Error() string {
	return fmt.Sprintf("on the plan's work together with your files as they are now, %s:\n%s\n",
		r.Reason, reply.ClipStart(r.Tail, 600))
}

// RedTogether returns how the plan's check failed, if that is why an apply was refused.
func RedTogether(err error) (fault schedule.Fault, isRed bool) {
	red, isRed := errors.AsType[redTogether](err)
	return schedule.Fault(red), isRed
}

var errStillChecking = errors.New("your files have changed since the plan began, so its check is running on them " +
	"with its work. Nothing is applied yet. Wait for the plan, then apply again")

func isGuarded(record planstore.Record) bool {
	final := record.Header.Final
	return record.Terms.Check != "" || final != nil && final.Passed
}

// admit runs no check, so it may be called under the repository's lock.
func (g *gate) admit(ctx context.Context, tree string) error {
	if g.Force || !isGuarded(g.record) || tree == g.headTree {
		return nil
	}
	if passed, err := g.plans.HasPassed(ctx, g.record.ID, g.record.Terms.PassKey(tree)); passed || err != nil {
		return err
	}
	if joined := g.record.Header.Joined; joined != nil && joined.Tree == tree && !joined.IsPending() && !joined.Verdict.Passed {
		return advice.Add(redTogether(joined.Verdict.Fault), `onConflict "sync" has the tasks mend that; force skips the check`)
	}
	if g.DryRun {
		g.notes = []string{"your files have changed since the plan began, so its check would first run on them with its work"}
		return nil
	}
	return unchecked(tree)
}

// around tries something that calls admit, until that has a verdict.
func (g *gate) around(ctx context.Context, try func() error) error {
	for {
		err := try()
		if _, isRed := errors.AsType[redTogether](err); isRed && !g.DryRun {
			// A failure is a fact about one attempt.
			return errors.Join(err, g.plans.ForgetJoined(ctx, g.record.ID, time.Now().UnixMilli()))
		}
		tree, isUnchecked := errors.AsType[unchecked](err)
		if !isUnchecked {
			return err
		}
		if err := g.check(ctx, string(tree)); err != nil {
			return err
		}
	}
}

// check returns once the record has a verdict, unless that takes longer than the call may.
func (g *gate) check(ctx context.Context, tree string) (err error) {
	if g.record.Header.Discarded.HeadTree != "" {
		return advice.Add(errors.New("the plan was discarded, so its check cannot run on your changed files"), "; force skips it")
	}
	joining := schedule.Joining{Tree: tree}
	if joining.Commit, err = g.repository.CommitTree(ctx, tree, "With the user's files", g.record.Header.Head); err != nil {
		return err
	}
	ask := func(caller string) error {
		return errors.Join(g.plans.CheckJoined(ctx, g.record.ID, caller, joining, time.Now().UnixMilli()), g.summoner.Summon(ctx))
	}
	if err := ask(""); err != nil {
		return err
	}
	waiting, stop := context.WithDeadline(ctx, g.deadline)
	defer stop()
	now, err := g.actors.ObservePlan(waiting, g.record.ID, func(now planstore.Record) bool { return !now.Header.Joined.IsPending() })
	switch {
	case err != nil && ctx.Err() == nil && waiting.Err() != nil:
		if err := ask(g.Caller); err != nil {
			return err
		}
		return errStillChecking
	case err != nil:
		return err
	case now.Header.Joined == nil:
		return errors.New("the plan was changed or cancelled while its check ran on your files; apply again")
	}
	g.record = now
	return nil
}
