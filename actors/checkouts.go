package actors

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"dshmcp/actors/command"
	"dshmcp/internal/checkout"
	"dshmcp/persistence"
)

// capturePatience is the most that Git adds to a receipt. A model takes longer than the rest to make its first edit.
const capturePatience = 150 * time.Millisecond

// gitCheckouts does the Git work around a send.
type gitCheckouts struct {
	system *System
	// captures are those begun and not yet kept or dropped, by request id.
	captures sync.Map
	// storing is held for reading by each capture that is yet to be stored or dropped.
	storing sync.RWMutex
	closing sync.Once
}

func (c *gitCheckouts) AddWorktree(
	ctx context.Context, task persistence.Task, delegation command.Delegation,
) (persistence.Task, error) {
	spec := checkout.Spec{Name: task.Name, Supplies: checkout.Supplies{Link: delegation.Link}}
	worktree, err := c.system.AddWorktree(ctx, task.Workspace, delegation.From, spec)
	if err != nil {
		return task, fmt.Errorf("worktree: %w", err)
	}
	task.Worktree = checkout.Encode(worktree)
	return task, nil
}

// DiscardWorktree removes a checkout that no agent has seen. A plan answers for its own, and will try the send again.
func (c *gitCheckouts) DiscardWorktree(ctx context.Context, task persistence.Task) {
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	if worktree != nil && c.system.options.Git.Owner(*worktree) == "" {
		err = c.system.options.Git.Destroy(ctx, *worktree)
		c.system.TidyWorkspaces(ctx)
	}
	c.system.warn("an unused worktree was left behind", err)
}

// Placement is where a task's session is, and the title of that workspace in DSH.
func Placement(task persistence.Task) (directory, title string, err error) {
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	if worktree == nil {
		return task.Workspace, "", err
	}
	return worktree.Dir, worktree.Title(), nil
}

// Prepare comes after the request's row is stored, and a removal looks for new rows after it has marked the
// worktree, so one of the two always sees the other.
func (c *gitCheckouts) Prepare(ctx context.Context, task persistence.Task) (briefing string, err error) {
	git := c.system.options.Git
	worktree, err := checkout.DecodeWorktree(task.Worktree)
	if err != nil {
		return "", err
	}
	if worktree == nil {
		if name := git.NameAround(task.Workspace); name != "" && git.Removed(checkout.Worktree{Path: name}) {
			return "", fmt.Errorf("the task cannot go on: its workspace %s was discarded", task.Workspace)
		}
		return "", git.Expose(ctx, task.Workspace)
	}
	git.Claim(*worktree)
	if err := git.CheckUsable(*worktree); err != nil {
		return "", fmt.Errorf("the task cannot go on: %w. Its work can still be applied, "+
			"or be the start of a new task, with its id as from", err)
	}
	notes, given, err := git.Notes(*worktree)
	if len(given) > 0 {
		briefing = " You have your own copies of these, and changes to them are not kept: " + checkout.ListNames(given) + "."
	}
	if len(notes) > 0 {
		briefing += " The coordinator has been told that " + strings.Join(notes, "; ") + "."
	}
	return briefing, err
}

// capture is a recording of the working tree that runs beside the sending of a request.
type capture struct {
	// state may be read once done is closed.
	state checkout.State
	done  chan struct{}
}

func (c *gitCheckouts) BeginCapture(task persistence.Task, requestID, directory string) {
	begun := &capture{done: make(chan struct{})}
	c.captures.Store(requestID, begun)
	go func() {
		defer close(begun.done)
		begun.state = c.system.capture(task, requestID, directory)
	}()
}

// KeepCapture is for when the request has its row. It waits briefly. A slow capture is noted in the row, so that
// its outcome cannot pass for one with no changes, and is left to finish while the agent's tools wait for it.
func (c *gitCheckouts) KeepCapture(requestID string) {
	found, _ := c.captures.LoadAndDelete(requestID)
	begun, isBegun := found.(*capture)
	if !isBegun {
		return
	}
	select {
	case <-begun.done:
		if begun.state.Failure != checkout.NotInGit {
			c.system.storeStart(requestID, begun.state)
		}
		return
	case <-time.After(capturePatience):
	}
	git := c.system.options.Git
	c.system.storeStart(requestID, unfinishedCapture)
	c.system.warn("a task's first edits may go unmeasured", git.StayTools(requestID))
	c.inBackground(func() {
		<-begun.done
		c.system.warn("a task's tools stay held", git.FreeTools(requestID))
		c.system.storeStart(requestID, begun.state)
	})
}

// DropCapture frees the objects of a request that was refused, which may be after its capture was kept.
func (c *gitCheckouts) DropCapture(requestID string) {
	found, _ := c.captures.LoadAndDelete(requestID)
	c.inBackground(func() {
		if begun, isBegun := found.(*capture); isBegun {
			<-begun.done
		}
		request, err := c.system.options.Store.Request(context.Background(), requestID)
		if err == nil && request == nil {
			c.system.warn("evidence was left behind", c.system.options.Git.Forget(requestID))
		}
	})
}

func (c *gitCheckouts) inBackground(work func()) {
	if !c.storing.TryRLock() {
		return // the process is ending
	}
	go func() {
		defer c.storing.RUnlock()
		work()
	}()
}

// Close waits for the captures, each of which has its own time limit. One that was cut off could never be made again.
func (c *gitCheckouts) Close() { c.closing.Do(c.storing.Lock) }
