// Package actors is the tree that follows tasks: a root supervisor, one actor
// for each task with its tailer as a child, and the link to DSH.
//
// Only tailers do I/O inside Receive. Other actors start it in a goroutine and
// get the result as a message, and a wait is a stored Watcher.
package actors

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"

	"dshmcp/internal/bridge"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

const (
	// stopTimeout bounds Close. An actor that is stuck in a read is abandoned.
	stopTimeout  = 500 * time.Millisecond
	maxAttaching = 32
)

// Options are the tree's collaborators.
type Options struct {
	// SessionsDir is where logs are looked for until the host names their place.
	SessionsDir string
	Store       *persistence.Store
	Hosts       *bridge.Hosts
	Log         *zap.Logger
	// CallTimeout bounds one call to DSH.
	CallTimeout time.Duration
	// Measure stores the changes of a request that has just been seen to end.
	Measure func(context.Context, *Snapshot, Request) error
}

// System is a running tree.
type System struct {
	options  Options
	planted  sync.Once
	actors   *actor.ActorSystem
	root     *actor.PID
	notifier logtail.Notifier
	// stopping ends the goroutines that actors have started.
	stopping <-chan struct{}
	stop     func()
	stopped  chan struct{}
	// attaching has a slot for each attach under way, so that a thousand tasks do not open a thousand connections.
	attaching chan struct{}
	// spawn runs work for an actor outside its message loop.
	spawn func(work func(context.Context))
}

// Start returns a tree that reads nothing and connects to nothing until asked.
func Start(options Options) *System {
	ctx, cancel := context.WithCancel(context.Background())
	s := &System{options: options, stopping: ctx.Done(), stop: cancel, stopped: make(chan struct{}), attaching: make(chan struct{}, maxAttaching)}
	s.spawn = func(work func(context.Context)) {
		go func() {
			defer func() { s.logPanic(recover()) }()
			work(ctx)
		}()
	}
	return s
}

// plant builds the tree at first use, which spares an idle server protoactor's several megabytes.
func (s *System) plant() {
	s.planted.Do(func() {
		// protoactor narrates at info level, whole messages included.
		quiet := s.options.Log.WithOptions(zap.IncreaseLevel(max(zap.WarnLevel, s.options.Log.Level())))
		s.actors = actor.NewActorSystem(
			actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return slog.New(zapslog.NewHandler(quiet.Core())) }),
			actor.WithDeadLetterThrottleInterval(time.Millisecond),
		)
		// Restarting the root would stop every task, so it is resumed with its state.
		resume := actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.ResumeDirective })
		s.root = s.actors.Root.WithGuardian(resume).Spawn(s.props(newRoot(s)))
	})
}

// tell sends the root a message from outside the tree.
func (s *System) tell(message any) {
	if s.plant(); s.root != nil {
		s.send(s.root, message)
	}
}

// Close stops the tree. Tasks go on in DSH.
func (s *System) Close() {
	s.stop()
	defer s.options.Hosts.Close()
	if s.planted.Do(func() {}); s.root == nil {
		return
	}
	s.actors.Root.Stop(s.root)
	select {
	case <-s.stopped:
	case <-time.After(stopTimeout):
	}
}

// Call runs a plugin method through the host link and decodes its value into
// out, unless that is nil. A watcher opened afterwards sees the call's effect.
func (s *System) Call(ctx context.Context, method string, params, out any) error {
	bounded, cancel := context.WithTimeout(ctx, s.options.CallTimeout)
	defer cancel()
	err := s.CallUntilDone(bounded, method, params, out)
	if errors.Is(err, bridge.ErrInDoubt) && bounded.Err() != nil && ctx.Err() == nil {
		return fmt.Errorf("%w within call_timeout_ms (%d); it may be overloaded", bridge.ErrInDoubt, s.options.CallTimeout.Milliseconds())
	}
	return err
}

// CallUntilDone is Call for a method that may take long; only ctx bounds it.
func (s *System) CallUntilDone(ctx context.Context, method string, params, out any) error {
	reply := make(chan callResult, 1)
	s.tell(call{reply: reply, run: func(hosts *bridge.Hosts) (json.RawMessage, error) { return hosts.Call(ctx, method, params) }})
	select {
	case result := <-reply:
		if result.err != nil || out == nil {
			return result.err
		}
		return json.Unmarshal(result.value, out)
	case <-ctx.Done():
		return fmt.Errorf("%w: %w", bridge.ErrInDoubt, ctx.Err())
	case <-s.stopping:
		return fmt.Errorf("%w: dshmcp is shutting down", bridge.ErrInDoubt)
	}
}

func (s *System) send(to *actor.PID, message any) { s.actors.Root.Send(to, message) }

func (s *System) sendAfter(delay time.Duration, to *actor.PID, message any) *time.Timer {
	return time.AfterFunc(delay, func() { s.send(to, message) })
}

// props spawn one instance: supervisors replace a failed child rather than let protoactor restart it.
func (s *System) props(instance actor.Actor) *actor.Props {
	logged := func(next actor.ReceiverFunc) actor.ReceiverFunc {
		return func(ctx actor.ReceiverContext, envelope *actor.MessageEnvelope) {
			defer func() {
				// protoactor logs no stack, and has to see the panic to supervise.
				if reason := recover(); s.logPanic(reason) {
					panic(reason)
				}
			}()
			next(ctx, envelope)
		}
	}
	return actor.PropsFromProducer(func() actor.Actor { return instance }, actor.WithReceiverMiddleware(logged))
}

func (s *System) logPanic(reason any) bool {
	if reason != nil {
		s.options.Log.Error("recovered from a panic", zap.Any("reason", reason), zap.Stack("stack"))
	}
	return reason != nil
}
