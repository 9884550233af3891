package bridge

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"
)

// Hosts finds the DSH processes of one home by their connection files.
type Hosts struct {
	// PreferredWebPort picks, among several, the DSH whose GUI is on that port.
	PreferredWebPort int

	dir       string
	advice    func() string
	transport *http.Transport

	mu     sync.Mutex
	byFile map[string]*Host
}

// NewHosts looks in the state folder. When no DSH answers, advice says why that may be.
func NewHosts(stateDir string, advice func() string) *Hosts {
	// The idle time is below the plugin's, so that a call never lands on a connection that is closing.
	transport := &http.Transport{MaxIdleConnsPerHost: 32, IdleConnTimeout: 20 * time.Second, DisableCompression: true}
	return &Hosts{dir: filepath.Join(stateDir, "hosts"), advice: advice, transport: transport}
}

// Close drops idle connections.
func (hs *Hosts) Close() { hs.transport.CloseIdleConnections() }

// List returns a host for each connection file, stale ones too, the newest first.
func (hs *Hosts) List() []*Host {
	entries, _ := os.ReadDir(hs.dir)
	hs.mu.Lock()
	defer hs.mu.Unlock()
	current := make(map[string]*Host, len(entries))
	var hosts []*Host
	for _, entry := range entries {
		host := hs.byFile[entry.Name()]
		if host == nil && filepath.Ext(entry.Name()) == ".json" {
			host = hs.read(entry.Name())
		}
		if host != nil {
			current[entry.Name()] = host
			hosts = append(hosts, host)
		}
	}
	hs.byFile = current
	slices.SortFunc(hosts, func(a, b *Host) int { return cmp.Compare(b.StartedAt, a.StartedAt) })
	return hosts
}

// Instances names the hosts that List would return.
func (hs *Hosts) Instances() (instances []string) {
	for _, host := range hs.List() {
		instances = append(instances, host.Instance)
	}
	return instances
}

// Watch is Host.Watch on the host of that instance.
func (hs *Hosts) Watch(ctx context.Context, instance string, connected func(), changed func(*Live)) error {
	for _, host := range hs.List() {
		if host.Instance == instance {
			return host.Watch(ctx, connected, changed)
		}
	}
	return ErrNoHost
}

func (hs *Hosts) read(name string) *Host {
	host := &Host{transport: hs.transport, key: rand.Text(), keysDir: filepath.Join(filepath.Dir(hs.dir), "keys")}
	data, err := os.ReadFile(filepath.Join(hs.dir, name))
	if err != nil || json.Unmarshal(data, host) != nil || host.Instance == "" {
		return nil
	}
	return host
}

// Running returns the hosts that answer now, the newest first.
func (hs *Hosts) Running(ctx context.Context) []Identity {
	hosts, awake := awakeFirst(ctx, hs.List())
	running, _ := survey(ctx, hosts[:awake])
	return running
}

// Glance is Survey for a caller that asks again and again. It waits for a silent host only briefly, and only once.
func (hs *Hosts) Glance(ctx context.Context) (running []Identity, silent int) {
	hosts, awake := probeAll(ctx, hs.List())
	for _, host := range hosts[:awake] {
		if identity, _ := host.Hello(ctx); identity.Instance != "" {
			running = append(running, identity)
		}
	}
	return running, len(hosts) - awake
}

// Survey is Running, and also counts the hosts that are there but do not answer, as a suspended DSH does not.
func (hs *Hosts) Survey(ctx context.Context) (running []Identity, silent int) {
	return survey(ctx, hs.List())
}

func survey(ctx context.Context, hosts []*Host) (running []Identity, silent int) {
	for _, host := range hosts {
		host.identity.Store(nil)
		identity, err := host.Hello(ctx)
		if identity.Instance != "" {
			running = append(running, identity)
		} else if errors.Is(err, ErrHung) {
			silent++
		}
	}
	return running, silent
}

// Call runs a plugin method on the newest host that answers, or on the one
// that it names as the holder of the session.
func (hs *Hosts) Call(ctx context.Context, method string, params any) (json.RawMessage, error) {
	hosts := hs.inOrder(ctx)
	var failure error
	for _, host := range hosts {
		value, err := host.call(ctx, method, params)
		if holder := holderIn(err, hosts); holder != nil {
			return callHolder(ctx, holder, err, method, params)
		}
		if !errors.Is(err, ErrNoHost) {
			return value, err
		}
		if errors.Is(err, ErrHung) {
			failure = err
		}
	}
	if failure == nil {
		failure = fmt.Errorf("%w: %s", ErrNoHost, hs.advice())
	}
	return nil, failure
}

// inOrder puts the preferred host first, and the silent ones last.
func (hs *Hosts) inOrder(ctx context.Context) []*Host {
	hosts, awake := awakeFirst(ctx, hs.List())
	if hs.PreferredWebPort == 0 {
		return hosts
	}
	for i, host := range hosts[:awake] {
		identity, _ := host.Hello(ctx)
		if identity.WebPort == hs.PreferredWebPort {
			hosts[0], hosts[i] = hosts[i], hosts[0]
			break
		}
	}
	return hosts
}

// holderIn returns the host that a refusal names as the one to ask, or nil.
func holderIn(err error, hosts []*Host) *Host {
	var refusal *Refusal
	if !errors.As(err, &refusal) {
		return nil
	}
	for _, host := range hosts {
		if host.Instance == refusal.Holder {
			return host
		}
	}
	return nil
}

func callHolder(ctx context.Context, holder *Host, refusal error, method string, params any) (json.RawMessage, error) {
	value, err := holder.call(ctx, method, params)
	switch {
	case errors.Is(err, ErrHung):
		// The session is not gone, and its work may go on when the holder wakes.
		return nil, fmt.Errorf("%w: %s; %w", ErrNoHost, refusal.Error(), ErrHolderHung)
	case errors.Is(err, ErrNoHost):
		return nil, fmt.Errorf("%w: %s, and does not answer", ErrNoHost, refusal.Error())
	}
	return value, err
}
