// Package machines is the front for a hub's pool: it invites machines, lists them and removes them.
package machines

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"
	"time"

	"dshmcp/actors/plans"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/config"
	"dshmcp/internal/pool/link"
	"dshmcp/internal/reply"
	"dshmcp/persistence"
)

const (
	// TokenLife is how long a token can be used.
	TokenLife = time.Hour
	// listenPatience is how long an invitation waits for the supervisor to listen.
	listenPatience = 30 * time.Second
	listenPoll     = 100 * time.Millisecond
)

// Pool serves one home.
type Pool struct {
	Config   *config.Config
	Store    *persistence.Store
	Summoner *plans.Summoner
}

func (p *Pool) home() link.Home { return link.HomeIn(p.Config.StateDir()) }

// Invite returns a token, once the supervisor is seen to listen where that leads.
func (p *Pool) Invite(ctx context.Context) (link.Token, error) {
	if p.Config.PoolListen == "" {
		return link.Token{}, errors.New("pool.listen is not set; give --listen HOST:PORT, " +
			"with an address of this machine that the others can reach")
	}
	token := link.NewToken(link.Door{Address: p.address()})
	// This also makes the database, without which no supervisor is started.
	if err := p.Store.AddInvitation(ctx, link.Hash(token.Secret), time.Now().Add(TokenLife).UnixMilli()); err != nil {
		return link.Token{}, err
	}
	var err error
	token.Pin, err = p.awaitListening(ctx)
	return token, err
}

// address is the one that machines are to dial.
func (p *Pool) address() string {
	host, port, _ := net.SplitHostPort(p.Config.PoolListen)
	if net.ParseIP(host).IsUnspecified() {
		host, _ = os.Hostname()
	}
	return cmp.Or(p.Config.PoolAddress, net.JoinHostPort(host, port))
}

func (p *Pool) awaitListening(ctx context.Context) (pin string, err error) {
	ctx, cancel := context.WithTimeout(ctx, listenPatience)
	defer cancel()
	// A fault that is found from now on is of this try.
	if earlier, _ := p.home().Listening(); earlier.Fault != "" {
		if err := p.home().SaveListening(link.Listening{}); err != nil {
			return "", err
		}
	}
	p.Summoner.ForPool = true
	for {
		if err := p.Summoner.SummonNowAndThen(ctx); err != nil {
			return "", err
		}
		p.Store.Plans().Orders.Ring()
		listening, _ := p.home().Listening() // The dial tells of that too.
		if listening.Address == p.Config.PoolListen && listening.Fault != "" {
			return "", errors.New(listening.Fault)
		}
		if err = p.Fault(ctx); err == nil && listening.Address == p.Config.PoolListen {
			return listening.Pin, nil
		}
		if !pause.For(ctx, listenPoll) {
			return "", fmt.Errorf("the supervisor does not listen on %s; see %s", p.Config.PoolListen, plans.LogPath(p.Config.StateDir()))
		}
	}
}

// Fault says why machines cannot reach this home now, if they cannot.
func (p *Pool) Fault(ctx context.Context) error {
	if p.Config.PoolListen == "" {
		return errors.New("pool.listen is not set")
	}
	conn, err := link.DialHome(ctx, p.home())
	if err == nil {
		conn.Close()
	}
	return err
}

// List returns the machines that have joined. With a plan's id, their tasks are only that plan's.
func (p *Pool) List(ctx context.Context, planID string) ([]reply.Machine, error) {
	stored, err := p.Store.Machines(ctx)
	if err != nil || len(stored) == 0 {
		return nil, err
	}
	tasks, err := p.Store.Plans().TasksByMachine(ctx, planID)
	deafness := p.deafness()
	listed := make([]reply.Machine, len(stored))
	for i, machine := range stored {
		if deafness != "" && machine.State != persistence.Lost {
			machine.State, machine.Reason = persistence.Away, deafness
		}
		listed[i] = reply.Machine{Name: machine.Name, Standing: machine.Standing, Tasks: tasks[machine.Name]}
	}
	return listed, err
}

// deafness is why no machine can be heard, whatever was last stored of it.
func (p *Pool) deafness() string {
	switch listening, _ := p.home().Listening(); {
	case !plans.Running(p.Config.StateDir()):
		return "no supervisor runs on the hub"
	case listening.Address == "":
		return "the hub does not listen, since pool.listen is not set"
	default:
		return listening.Fault
	}
}

// Remove revokes a machine. Its unfinished tasks start again elsewhere.
func (p *Pool) Remove(ctx context.Context, name string) (removed reply.Machine, err error) {
	listed, err := p.List(ctx, "")
	if err != nil {
		return removed, err
	}
	at := slices.IndexFunc(listed, func(machine reply.Machine) bool { return strings.EqualFold(machine.Name, strings.TrimSpace(name)) })
	if at < 0 {
		return removed, fmt.Errorf("no machine is named %.60q; dshmcp machines lists them", name)
	}
	defer p.Store.Plans().Orders.Ring()
	return listed[at], p.Store.RemoveMachine(ctx, listed[at].Name)
}

// IsInUse reports whether any machine has joined.
func (p *Pool) IsInUse(ctx context.Context) bool {
	stored, _ := p.Store.Machines(ctx) // Whatever needs the database tells of its faults.
	return len(stored) > 0
}
