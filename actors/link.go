package actors

import (
	"context"
	"maps"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"dshmcp/internal/dsh/bridge"
)

const (
	// searchInterval is how often connection files are read while no DSH is linked, and scanInterval while one is.
	searchInterval = 250 * time.Millisecond
	scanInterval   = 3 * time.Second
)

// link keeps a liveness stream open to every DSH process of the home, while a task needs it.
type link struct {
	system *System
	root   *actor.PID
	wanted bool
	// streams cancels each stream that is open or opening, by plugin instance.
	streams map[string]func()
	open    linked
	opened  int
	timer   *time.Timer
}

func newLink(system *System, root *actor.PID) *link {
	return &link{system: system, root: root, streams: map[string]func(){}, open: linked{}}
}

func (l *link) Receive(ctx actor.Context) {
	self := ctx.Self()
	switch message := ctx.Message().(type) {
	case *actor.Stopping:
		l.want(self, false)
	case demand:
		l.want(self, bool(message))
	case rescan:
		l.system.spawn(func(context.Context) { l.system.send(self, hostsListed{l.system.hosts.Instances()}) })
	case hostsListed:
		for _, instance := range message.instances {
			if l.wanted && l.streams[instance] == nil {
				l.streams[instance] = l.stream(self, instance)
			}
		}
		l.scanLater(self)
	case streamOpened:
		l.opened++
		l.open[message.instance] = l.opened
		ctx.Send(l.root, maps.Clone(l.open))
	case streamClosed:
		delete(l.streams, message.instance)
		if l.open[message.instance] != 0 {
			delete(l.open, message.instance)
			ctx.Send(l.root, maps.Clone(l.open))
			l.scanAfter(self, firstDelay)
		}
	}
}

func (l *link) want(self *actor.PID, wanted bool) {
	l.wanted = wanted
	if !wanted {
		for _, cancel := range l.streams {
			cancel()
		}
	}
	l.scanAfter(self, 0)
}

func (l *link) scanLater(self *actor.PID) {
	if len(l.open) == 0 {
		l.scanAfter(self, searchInterval)
	} else {
		l.scanAfter(self, scanInterval)
	}
}

func (l *link) scanAfter(self *actor.PID, delay time.Duration) {
	stopTimer(l.timer)
	if l.wanted {
		l.timer = l.system.sendAfter(delay, self, rescan{})
	}
}

func (l *link) stream(self *actor.PID, instance string) (cancel func()) {
	streaming, cancel := context.WithCancel(context.Background())
	l.system.spawn(func(context.Context) {
		defer l.system.send(self, streamClosed{instance})
		defer cancel()
		err := l.system.hosts.Watch(streaming, instance,
			func() { l.system.send(self, streamOpened{instance}) },
			func(live *bridge.Live) { l.system.send(l.root, liveChanged{live}) })
		l.system.options.Log.Debug("no stream from DSH", zap.String("instance", instance), zap.Error(err))
	})
	return cancel
}
