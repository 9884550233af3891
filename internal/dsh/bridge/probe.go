package bridge

import (
	"context"
	"slices"
	"time"
)

const (
	// probePatience is how long a host may be silent before calls go to another.
	probePatience = 2 * time.Second
	probeTimeout  = time.Minute
)

// probe is one hello that all the callers of the moment share.
type probe struct {
	started time.Time
	done    chan struct{}
}

// await reports whether the host has answered. A probe stays open until then, so only its first callers wait.
func (p *probe) await(ctx context.Context) (answered bool) {
	ctx, cancel := context.WithDeadline(ctx, p.started.Add(probePatience))
	defer cancel()
	select {
	case <-p.done:
	case <-ctx.Done():
	}
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

func (h *Host) openProbe() *probe {
	h.probing.Lock()
	defer h.probing.Unlock()
	if h.probe != nil {
		return h.probe
	}
	open := &probe{started: time.Now(), done: make(chan struct{})}
	h.probe = open
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
		defer cancel()
		_, _ = h.exchange(ctx, "hello", nil) // a host that is gone fails at once, and so will a call to it
		h.probing.Lock()
		defer h.probing.Unlock()
		h.probe = nil
		close(open.done)
	}()
	return open
}

// awakeFirst moves the silent hosts to the end, and also returns how many are awake. A suspended process still
// accepts connections, so a call sent to it would be left in doubt. A silent host must therefore say hello again first.
func awakeFirst(ctx context.Context, hosts []*Host) (ordered []*Host, awakeCount int) {
	if len(hosts) < 2 {
		return hosts, len(hosts)
	}
	return probeAll(ctx, hosts)
}

// probeAll is awakeFirst for any number of hosts.
func probeAll(ctx context.Context, hosts []*Host) (ordered []*Host, awakeCount int) {
	probes := make([]*probe, len(hosts))
	for i, host := range hosts {
		probes[i] = host.openProbe()
	}
	var awake, silent []*Host
	for i, host := range hosts {
		if probes[i].await(ctx) {
			awake = append(awake, host)
			continue
		}
		host.identity.Store(nil)
		silent = append(silent, host)
	}
	return slices.Concat(awake, silent), len(awake)
}
