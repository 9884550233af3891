package actors

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	"github.com/asynkron/protoactor-go/actor"
	"go.uber.org/zap"

	"dshmcp/internal/bridge"
)

const (
	// searchInterval is how often connection files are read while no DSH is linked, and scanInterval while one is.
	searchInterval = 250 * time.Millisecond
	scanInterval   = 3 * time.Second
)

// link carries calls to DSH and, while a task needs it, keeps a liveness
// stream open to every DSH process of the home.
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
	case call:
		l.system.spawn(func(context.Context) { l.carry(message) })
	case rescan:
		l.system.spawn(func(context.Context) { l.system.send(self, hostsListed(l.system.options.Hosts.List())) })
	case hostsListed:
		for _, host := range message {
			if l.wanted && l.streams[host.Instance] == nil {
				l.streams[host.Instance] = l.stream(self, host)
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
	if l.wanted = wanted; !wanted {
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
	if l.timer != nil {
		l.timer.Stop()
	}
	if l.wanted {
		l.timer = l.system.sendAfter(delay, self, rescan{})
	}
}

func (l *link) stream(self *actor.PID, host *bridge.Host) (cancel func()) {
	streaming, cancel := context.WithCancel(context.Background())
	l.system.spawn(func(context.Context) {
		defer l.system.send(self, streamClosed{host.Instance})
		defer cancel()
		err := host.Watch(streaming,
			func() { l.system.send(self, streamOpened{host.Instance}) },
			func(live *bridge.Live) { l.system.send(l.root, liveChanged{live}) })
		l.system.options.Log.Debug("no stream from DSH", zap.String("instance", host.Instance), zap.Error(err))
	})
	return cancel
}

// carry tells the task of the state in a reply before the caller has that
// reply, so that a poll straight after an answer never sees the old wait.
func (l *link) carry(message call) {
	value, err := message.run(l.system.options.Hosts)
	var carried struct {
		Live *bridge.Live `json:"live"`
	}
	if json.Unmarshal(value, &carried) == nil && carried.Live != nil {
		l.system.send(l.root, liveChanged{carried.Live})
	}
	message.reply <- callResult{value, err}
}
