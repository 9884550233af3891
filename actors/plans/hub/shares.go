package hub

import (
	"context"
	"math"

	"dshmcp/internal/base/pause"
	"dshmcp/internal/dsh/bridge"
)

// shares divides what is left of each plan's budget among the machines, this one included. Each gets its share anew
// with every beat, so only a hub that is away makes an agent wait. Together they then spend no more than was left.
func (h *Hub) shares() map[string]bridge.Share {
	machines := int64(1)
	for _, m := range h.members {
		if !h.isLost(m) {
			machines++
		}
	}
	shares := map[string]bridge.Share{}
	for planID, t := range h.trips {
		var share bridge.Share
		// A zero would be no bound. A plan with nothing left is being stopped anyway.
		if t.budget.MaxTokens > 0 {
			share.Tokens = max((t.budget.MaxTokens-t.spent.Tokens)/machines, 1)
		}
		if t.budget.MaxCost > 0 {
			share.Cost = max((t.budget.MaxCost-t.spent.Cost)/float64(machines), math.SmallestNonzeroFloat32)
		}
		if share != (bridge.Share{}) && machines > 1 && !t.staysHere {
			shares[planID] = share
		}
	}
	return shares
}

// shareHere keeps giving the hub's own DSH its shares.
func (h *Hub) shareHere(ctx context.Context) {
	// An earlier supervisor may have left some.
	hasShares := h.parts.Home.Exists()
	for pause.For(ctx, h.parts.Tick) {
		h.mu.Lock()
		shares := h.shares()
		h.mu.Unlock()
		if hasShares || len(shares) > 0 {
			err := h.parts.Tasks.Plugin().ShareBudgets(ctx, shares)
			hasShares = len(shares) > 0 || err != nil
		}
	}
}
