// Package actors is a process's one tree of actors: a root, an actor for each task with its tailer as a child,
// an actor for each waiting caller, the link to DSH, and in a supervisor the actors of package plans.
//
// Of this package's actors only tailers do I/O inside Receive. The others start it in a goroutine and
// get the result as a message, and a wait is stored, never blocked on.
package actors

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"
	"go.uber.org/zap/exp/zapslog"

	"dshmcp/actors/plans"
	"dshmcp/internal/checkout"
	"dshmcp/internal/dsh/bridge"
	poollink "dshmcp/internal/pool/link"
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
	Git         *checkout.Manager
	// Pool leads to the tasks on other machines.
	Pool poollink.Home
	// Summoner starts the process that runs plans, whenever one is followed and none runs.
	Summoner *plans.Summoner
}

// hosts is the way to the DSH processes of the home.
type hosts interface {
	Call(ctx context.Context, method string, params any) (json.RawMessage, error)
	Instances() []string
	Watch(ctx context.Context, instance string, connected func(), changed func(*bridge.Live)) error
	Close()
}

// notifier says when a log may have changed.
type notifier interface {
	Follow(follower *logtail.Follower, path string, size int64)
	Forget(follower *logtail.Follower)
}

// System is a running tree.
type System struct {
	options   Options
	built     sync.Once
	actors    *actor.ActorSystem
	root      *actor.PID
	hosts     hosts
	notifier  notifier
	checkouts checkouts
	// connection stands for this process's link to its client.
	connection persistence.Connection
	tickets    atomic.Int64
	// keeping is read-held by each write that Close should wait for.
	keeping sync.RWMutex
	// stopping ends the goroutines that actors have started.
	stopping <-chan struct{}
	stop     func()
	stopped  chan struct{}
	// attaching has a slot for each attach under way, so that a thousand tasks do not open a thousand connections.
	attaching chan struct{}
	// unsettledAt is when a SettledSnapshot last lacked DSH's word, in Unix milliseconds.
	unsettledAt atomic.Int64
	// spawn runs work for an actor outside its message loop.
	spawn func(work func(context.Context))
}

// Start returns a tree that reads nothing and connects to nothing until asked.
func Start(options Options) *System {
	ctx, cancel := context.WithCancel(context.Background())
	s := &System{
		options:    options,
		hosts:      withPool{options.Hosts, options.Store, &poollink.Relay{Home: options.Pool}},
		notifier:   &logtail.Notifier{},
		connection: persistence.Connection(time.Now().UnixMicro()),
		stopping:   ctx.Done(),
		stop:       cancel,
		stopped:    make(chan struct{}),
		attaching:  make(chan struct{}, maxAttaching),
	}
	s.checkouts = &gitCheckouts{system: s}
	s.spawn = func(work func(context.Context)) {
		go func() {
			defer func() { s.logPanic(recover()) }()
			work(ctx)
		}()
	}
	return s
}

// build makes the tree at first use, which spares an idle server protoactor's several megabytes.
func (s *System) build() {
	s.built.Do(func() {
		// protoactor narrates at info level, whole messages included.
		quiet := s.options.Log.WithOptions(zap.IncreaseLevel(max(zap.WarnLevel, s.options.Log.Level())))
		logger := slog.New(zapslog.NewHandler(quiet.Core()))
		s.actors = actor.NewActorSystem(
			actor.WithLoggerFactory(func(*actor.ActorSystem) *slog.Logger { return logger }),
			actor.WithDeadLetterThrottleInterval(time.Millisecond),
		)
		// Restarting the root would stop every task, so it is resumed with its state.
		resume := actor.NewOneForOneStrategy(0, 0, func(any) actor.Directive { return actor.ResumeDirective })
		s.root = s.actors.Root.WithGuardian(resume).Spawn(s.props(newRoot(s)))
	})
}

// tell sends the root a message from outside the tree.
func (s *System) tell(message any) {
	s.build()
	if s.root != nil {
		s.send(s.root, message)
	}
}

// Close stops the tree. Tasks go on in DSH.
func (s *System) Close() {
	s.stop()
	defer s.checkouts.Close()
	defer s.hosts.Close()
	s.built.Do(func() {})
	if s.root == nil {
		return
	}
	s.actors.Root.Stop(s.root)
	done := make(chan struct{})
	go func() {
		<-s.stopped
		s.keeping.Lock()
		close(done)
	}()
	select {
	case <-done:
	case <-time.After(stopTimeout):
	}
}

// work is spawn for the work of an order, which must get a result even from a panic.
func (s *System) work(t ticket, work func(context.Context)) {
	s.spawn(func(ctx context.Context) {
		defer func() {
			if reason := recover(); reason != nil {
				s.logPanic(reason)
				s.send(s.root, workFailed{t, reason})
			}
		}()
		work(ctx)
	})
}

// finish gives the root the result of an order.
func (s *System) finish(t ticket, value any, err error) {
	s.send(s.root, finished{t, result{value, err}})
}

// unwrap returns a message as it was sent, and 1 if the root has counted it.
func unwrap(message any) (inner any, count int) {
	if wrapped, isCounted := message.(counted); isCounted {
		return wrapped.message, 1
	}
	return message, 0
}

func stopTimer(timer *time.Timer) {
	if timer != nil {
		timer.Stop()
	}
}

func (s *System) warn(what string, err error) {
	if err != nil {
		s.options.Log.Warn(what, zap.Error(err))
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
				if reason := recover(); reason != nil {
					s.logPanic(reason)
					panic(reason)
				}
			}()
			next(ctx, envelope)
		}
	}
	return actor.PropsFromProducer(func() actor.Actor { return instance }, actor.WithReceiverMiddleware(logged))
}

func (s *System) logPanic(reason any) {
	if reason != nil {
		s.options.Log.Error("recovered from a panic", zap.Any("reason", reason), zap.Stack("stack"))
	}
}
