package hub

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"time"

	"github.com/nats-io/nats.go"

	"dshmcp/actors/plans/errand"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/pool/engine"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
)

// This file runs the engine, and says who gets into it.

// The accounts that are no machine's.
const (
	// lobby is for a token, and for a machine that cannot be let into its own account and has to be told why.
	lobby = "lobby"
	// homeAccount is for the hub's other processes.
	homeAccount = "home"
)

func accountOf(machine string) string { return "machine-" + machine }

// post is one run of the engine.
type post struct {
	*engine.Engine
	address string
	// ctx ends with it.
	ctx  context.Context
	stop func()
}

// listen moves the engine to an address or, with none, stops it.
func (h *Hub) listen(ctx context.Context, address string) {
	h.mu.Lock()
	former := h.post
	if former != nil && former.address != address {
		h.post = nil
		for _, m := range h.members {
			m.line = nil
		}
	}
	h.mu.Unlock()
	switch {
	case former == nil:
	case former.address == address:
		return
	default:
		former.stop()
		former.Stop()
	}
	listening := link.Listening{Door: link.Door{Address: address}}
	if address != "" {
		var err error
		if listening.Pin, err = h.startEngine(ctx, address); err != nil {
			listening.Fault = fmt.Sprintf("the supervisor cannot listen on %s: %v", address, err)
		}
	}
	if told, _ := h.parts.Home.Listening(); told != listening {
		h.warn("the pool's address was not stored", h.parts.Home.SaveListening(listening))
	}
}

func (h *Hub) startEngine(ctx context.Context, address string) (pin string, err error) {
	certificate, pin, err := h.parts.Home.Identity()
	if err != nil {
		return "", err
	}
	p := &post{address: address}
	p.ctx, p.stop = context.WithCancel(ctx)
	p.Engine, err = engine.Start(engine.Options{
		Listen: address, StoreDir: h.parts.Home.Path("engine"), Certificate: certificate, Log: h.parts.Log,
		Admit: func(version, secret string) (engine.Entry, bool) { return h.admit(p.ctx, version, secret) },
	})
	if err != nil {
		p.stop()
		return "", err
	}
	err = errors.Join(
		p.serve(lobby, func(conn *nats.Conn) error {
			return errand.Hello.Answer(p.ctx, conn, func(ctx context.Context, beat errand.Beat) (errand.Welcome, error) {
				return h.receive(ctx, p, beat)
			})
		}),
		p.serve(homeAccount, func(conn *nats.Conn) error { return link.Relayed.Answer(p.ctx, conn, h.relay) }),
	)
	if err != nil {
		p.stop()
		p.Stop()
		return "", err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.post = p
	return pin, nil
}

// serve gives a connection in an account its duties. It ends with the engine.
func (p *post) serve(account string, subscribe func(*nats.Conn) error) error {
	conn, err := p.Connect(account)
	if err != nil {
		return err
	}
	if err := errors.Join(subscribe(conn), conn.Flush()); err != nil {
		conn.Close()
		return err
	}
	context.AfterFunc(p.ctx, conn.Close)
	return nil
}

func (h *Hub) admit(ctx context.Context, version, secret string) (entry engine.Entry, isKnown bool) {
	if h.parts.Home.TakePass(secret) {
		return engine.Entry{Account: homeAccount}, true
	}
	toLobby := engine.Entry{Account: lobby, OnlyAsk: string(errand.Hello)}
	machine, err := h.parts.Store.MachineWith(ctx, link.Hash(secret))
	if err != nil {
		return toLobby, true
	}
	if machine == nil {
		isInvited, err := h.parts.Store.HasInvitation(ctx, link.Hash(secret))
		return toLobby, isInvited || err != nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if m := h.members[machine.Name]; m == nil || m.line == nil || machine.Removed || version != h.parts.Version {
		return toLobby, true
	}
	return engine.Entry{Account: accountOf(machine.Name)}, true
}

// receive answers a beat in the lobby.
func (h *Hub) receive(ctx context.Context, p *post, beat errand.Beat) (errand.Welcome, error) {
	refuse := func(code, format string, args ...any) (errand.Welcome, error) {
		return errand.Welcome{}, &bridge.Refusal{Code: code, Message: fmt.Sprintf(format, args...)}
	}
	machine, err := h.parts.Store.MachineWith(ctx, link.Hash(beat.Secret))
	switch {
	case err != nil:
		return errand.Welcome{}, err
	case machine != nil && machine.Removed:
		return refuse(errand.Removed, "the machine %s has been removed from the pool", machine.Name)
	case beat.Version != h.parts.Version:
		return refuse(errand.Denied, "the hub runs dshmcp %s, and this machine %.100s; install the same version on both",
			h.parts.Version, beat.Version)
	case beat.Enrolment != nil:
		return h.enrol(ctx, beat.Secret, *beat.Enrolment)
	case machine == nil:
		return refuse(errand.Denied, "%v", link.ErrUnknown)
	}
	if err := h.openLine(ctx, p, machine.Name); err != nil {
		return errand.Welcome{}, err
	}
	return refuse(errand.Redial, "the machine's account is ready")
}

// validName is safe in a path, and as the name of an account.
var validName = regexp.MustCompile(`^[a-z0-9][a-z0-9-]*$`)

func (h *Hub) enrol(ctx context.Context, invitation string, given errand.Enrolment) (welcome errand.Welcome, err error) {
	if !validName.MatchString(given.Name) || len(given.Name) > errand.MaxNameBytes || given.Name == persistence.HubName {
		return welcome, &bridge.Refusal{Code: errand.Denied, Message: fmt.Sprintf(
			"%.60q cannot name a machine; use up to %d letters, digits and hyphens, and not %q",
			given.Name, errand.MaxNameBytes, persistence.HubName)}
	}
	welcome.Name, welcome.IsFormer, err = h.parts.Store.Enrol(ctx, persistence.Enrolment{
		Invitation: link.Hash(invitation), Secret: given.Secret, FormerSecret: given.FormerSecret, Name: given.Name,
		Now: time.Now().UnixMilli(),
	})
	if errors.Is(err, persistence.ErrInvitationUsed) || errors.Is(err, persistence.ErrInvitationExpired) {
		return errand.Welcome{}, &bridge.Refusal{Code: errand.Denied, Message: err.Error()}
	}
	return welcome, err
}
