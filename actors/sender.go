package actors

import (
	"context"
	"errors"
	"time"

	"github.com/asynkron/protoactor-go/actor"

	"dshmcp/actors/command"
	"dshmcp/actors/outbox"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

// checkouts is the Git work around a send.
type checkouts interface {
	// AddWorktree returns the task with a worktree of its own.
	AddWorktree(ctx context.Context, task persistence.Task, delegation command.Delegation) (persistence.Task, error)
	DiscardWorktree(ctx context.Context, task persistence.Task)
	// Prepare comes just before each prompt. It fails if the task's folder is gone,
	// and gives what a first message must say of that folder.
	Prepare(ctx context.Context, task persistence.Task) (briefing string, err error)
	// BeginCapture starts recording the working tree for a request. One of the other two calls follows.
	BeginCapture(task persistence.Task, requestID, directory string)
	KeepCapture(requestID string)
	DropCapture(requestID string)
	Close()
}

// sender is the shell around the send machines of one actor: a task's, or the intake.
type sender struct {
	system *System
	self   *actor.PID
	// sessionID is empty in the intake.
	sessionID string
	machines  map[ticket]outbox.Machine
}

func newSender(system *System, sessionID string) sender {
	return sender{system: system, sessionID: sessionID, machines: map[ticket]outbox.Machine{}}
}

// run carries out a step's effects, here or in the actor of the session that the send is now for.
func (s *sender) run(t ticket, machine outbox.Machine, effects []outbox.Effect) {
	if machine.Task.SessionID != s.sessionID {
		delete(s.machines, t)
		s.system.send(s.system.root, moved{t, machine, effects})
		return
	}
	s.machines[t] = machine
	system, self := s.system, s.self
	system.work(t, func(ctx context.Context) {
		var event outbox.Event
		for _, effect := range effects {
			event = system.carryOut(ctx, effect, machine)
		}
		system.send(self, stepDone{t, event})
	})
}

// step takes a send further, and gives its result after the last step.
func (s *sender) step(done stepDone) {
	machine := s.machines[done.ticket]
	if !machine.State.Final() {
		next, effects := machine.Step(done.event, time.Now())
		s.run(done.ticket, next, effects)
		return
	}
	delete(s.machines, done.ticket)
	sent, err := machine.Result()
	s.system.finish(done.ticket, sent, err)
}

// isSending reports whether one of the machines has this request.
func (s *sender) isSending(requestID string) bool {
	for _, machine := range s.machines {
		if machine.Request.ID == requestID {
			return true
		}
	}
	return false
}

// carryOut does one effect, and returns its event if it has one.
func (s *System) carryOut(ctx context.Context, effect outbox.Effect, m outbox.Machine) outbox.Event {
	store, git := s.options.Store, s.checkouts
	switch effect {
	case outbox.LookUp:
		request, err := s.RequestUnder(ctx, m.Send.Key)
		return orFailed(outbox.LookedUp{Request: request}, err)
	case outbox.AddWorktree:
		task, err := git.AddWorktree(ctx, m.Task, *m.Send.Delegation)
		return orFailed(outbox.WorktreeAdded{Task: task}, err)
	case outbox.Create:
		call := bridge.CreateCall{
			RequestID: m.Request.ID, Fingerprint: m.Send.Fingerprint, AgentPreset: m.Send.Delegation.AgentPreset,
		}
		var err error
		call.Workspace, call.WorkspaceTitle, err = Placement(m.Task)
		if err != nil {
			return outbox.Failed{Err: err}
		}
		call.PlanTask = m.Send.Delegation.PlanTask
		sessionID, err := s.Plugin().Create(ctx, call)
		return orFailed(outbox.Created{SessionID: sessionID}, err)
	case outbox.Record:
		return orFailed(s.record(ctx, m))
	case outbox.Prompt:
		var err error
		m.FolderBriefing, err = git.Prepare(ctx, m.Task)
		if err != nil {
			return outbox.Failed{Err: err}
		}
		receipt, err := s.Plugin().Prompt(ctx, m.PromptCall())
		return orFailed(outbox.Prompted(receipt), err)
	case outbox.DropTask:
		return orFailed(outbox.TaskDropped{}, s.dropTask(ctx, m.Task))
	case outbox.Pause:
		time.Sleep(bridge.ResendInterval)
	case outbox.BeginCapture:
		git.BeginCapture(m.Task, m.Request.ID, m.Send.Delegation.Directory)
	case outbox.KeepCapture:
		git.KeepCapture(m.Request.ID)
	case outbox.DropCapture:
		git.DropCapture(m.Request.ID)
	case outbox.DiscardSpare:
		git.DiscardWorktree(ctx, m.Spare)
	case outbox.ConfirmSent:
		s.warn("the receipt was not recorded", store.ConfirmSent(ctx, m.Request, m.Receipt.Live.Log.Path))
	case outbox.ConfirmUnsent:
		s.warn("a refused request was not marked", store.ConfirmUnsent(ctx, m.Request))
	case outbox.Retract:
		s.retract(ctx, m)
	case outbox.GiveUp:
		s.warn("a request in doubt was not marked", store.GiveUp(ctx, m.Request))
	}
	return nil
}

func orFailed(event outbox.Event, err error) outbox.Event {
	if err != nil {
		return outbox.Failed{Err: err}
	}
	return event
}

// RequestUnder returns the request that an idempotency key stands for, or nil.
func (s *System) RequestUnder(ctx context.Context, key string) (*persistence.Request, error) {
	return s.options.Store.RequestUnder(ctx, command.KeyID(key))
}

func (s *System) record(ctx context.Context, m outbox.Machine) (outbox.Event, error) {
	request, err := s.options.Store.BeginAttempt(ctx, m.Send.Caller, m.Task, m.Request)
	if err != nil {
		return nil, err
	}
	task, err := s.options.Store.Task(ctx, request.SessionID)
	return outbox.Recorded{Task: task, Request: request}, err
}

func (s *System) dropTask(ctx context.Context, task persistence.Task) error {
	err := s.options.Store.DeleteTask(ctx, task)
	if err == nil {
		s.checkouts.DiscardWorktree(ctx, task)
	}
	return err
}

func (s *System) retract(ctx context.Context, m outbox.Machine) {
	madeTheTask := m.Send.Task.SessionID == "" || m.Task.Origin == persistence.Adopted
	s.warn("a refused request stays listed", s.options.Store.Retract(ctx, m.Request, madeTheTask))
	_, err := s.options.Store.Task(ctx, m.Task.SessionID)
	if errors.Is(err, persistence.ErrNoTask) {
		s.checkouts.DiscardWorktree(ctx, m.Task)
	}
}

// intake runs the sends for new tasks until DSH has named their sessions. Each then moves to its task's actor.
type intake struct{ sender }

func newIntake(system *System) *intake { return &intake{newSender(system, "")} }

func (i *intake) Receive(ctx actor.Context) {
	i.self = ctx.Self()
	message, _ := unwrap(ctx.Message())
	switch message := message.(type) {
	case order:
		send := message.body.(command.Send)
		machine, effects := outbox.Start(send, command.KeyID(send.Key), time.Now())
		i.run(message.ticket, machine, effects)
	case moved:
		i.run(message.ticket, message.machine, message.effects)
	case stepDone:
		i.step(message)
	}
}
