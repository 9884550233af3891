package lab

import (
	"cmp"
	"net/http"
	"strings"
	"sync"
)

// provider is what the model knows of all its calls together, as a real one's rate limiter does.
type provider struct {
	mu                      sync.Mutex
	refuse                  func(inFlight int) Step
	inFlight, peak, refused int
	refusedKeys             sync.Map
}

// RefuseWhen puts every later call to refuse, with the number of those being answered. A step
// with a Status, such as Fail gives, is the call's answer, and no step of its script is played.
func (m *Model) RefuseWhen(refuse func(inFlight int) Step) {
	m.provider.mu.Lock()
	defer m.provider.mu.Unlock()
	m.provider.refuse = refuse
}

// hasRefusedKey reads it from either of the wires' headers.
func (p *provider) hasRefusedKey(request *http.Request) bool {
	key := cmp.Or(request.Header.Get("X-Api-Key"), strings.TrimPrefix(request.Header.Get("Authorization"), "Bearer "))
	isRefused, _ := p.refusedKeys.Load(key)
	return isRefused == true
}

// TakeLoad returns the most calls that were being answered at once, and how many were refused, since it was last asked.
func (m *Model) TakeLoad() (peak, refused int) {
	p := &m.provider
	p.mu.Lock()
	defer p.mu.Unlock()
	peak, refused = p.peak, p.refused
	p.peak, p.refused = p.inFlight, 0
	return peak, refused
}

// enter returns the refusal of a call or, if that has no Status, what to call once it has been answered.
func (p *provider) enter() (refusal Step, leave func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.refuse != nil {
		refusal = p.refuse(p.inFlight)
	}
	if refusal.Status != 0 {
		p.refused++
		return refusal, nil
	}
	p.inFlight++
	p.peak = max(p.peak, p.inFlight)
	return refusal, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.inFlight--
	}
}
