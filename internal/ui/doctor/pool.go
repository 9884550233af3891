package doctor

import (
	"context"
	"time"

	"dshmcp/actors/plans/machine"
	"dshmcp/internal/base/detach"
	"dshmcp/internal/pool/link"
	"dshmcp/persistence"
)

const hubPatience = 3 * time.Second

// pool says nothing in a home that is neither a hub nor a joined machine.
func (e *exam) pool(ctx context.Context) {
	e.membership()
	machines, _ := e.Service.Machines.List(ctx, "") // The database has a check of its own.
	listen := e.Service.Config().PoolListen
	if listen == "" && len(machines) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, hubPatience)
	defer cancel()
	if err := e.Service.Machines.Fault(ctx); err != nil {
		e.found("pool", Warning, e.dshmcp("invite --listen HOST:PORT"), "no machine can reach this one: %v", err)
	} else {
		e.found("pool", OK, "", "listening on %s; machines: %d", listen, len(machines))
	}
	for _, m := range machines {
		if m.State == persistence.Ready && m.Reason == "" {
			e.found("machine", OK, "", "%s is ready; slots: %d, tasks: %d", m.Name, m.Slots, m.Tasks)
		} else {
			e.found("machine", Warning, "run dshmcp doctor there, or here: "+e.dshmcp("machines remove "+m.Name),
				"%s is %s: %s", m.Name, m.State, m.Reason)
		}
	}
}

func (e *exam) membership() {
	home := link.HomeIn(e.Service.Config().StateDir())
	switch membership, err := machine.LoadMembership(home); {
	case err != nil:
		e.found("pool", Warning, "delete that file, and join again", "%v", err)
	case membership.Name == "":
	case detach.IsLocked(machine.LockPath(home)):
		e.found("pool", OK, "", "working for the hub at %s, as %s", membership.Address, membership.Name)
	default:
		e.found("pool", Warning, e.dshmcp("join"), "joined to the hub at %s as %s, and not working for it",
			membership.Address, membership.Name)
	}
}
