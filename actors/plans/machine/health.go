package machine

import (
	"context"
	"errors"
	"fmt"
	"os"

	"dshmcp/internal/base/pause"
	"dshmcp/internal/dsh/bridge"
)

// keepExamining is apart from the beats, so that a DSH which hangs does not make the machine look away.
func (m *Machine) keepExamining(ctx context.Context) {
	for pause.For(ctx, m.Tick) {
		m.examine(ctx)
	}
}

func (m *Machine) examine(ctx context.Context) {
	slots, err := m.Slots(ctx)
	if err == nil {
		err = m.tryDisk()
	}
	var trouble string
	if err != nil && ctx.Err() == nil {
		trouble = err.Error()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	switch {
	case trouble == m.trouble || ctx.Err() != nil:
	case trouble == "":
		m.Say("This machine can work again.")
	default:
		m.Say("This machine cannot work: %s", trouble)
	}
	if m.trouble = trouble; err == nil {
		m.slots = slots
	}
}

var trialBytes = make([]byte, 64<<10)

// tryDisk writes a little where the worktrees are.
func (m *Machine) tryDisk() error {
	err := os.MkdirAll(m.Folder, 0o700)
	var trial *os.File
	if err == nil {
		trial, err = os.CreateTemp(m.Folder, ".trial-")
	}
	if err == nil {
		_, err = trial.Write(trialBytes)
		err = errors.Join(err, trial.Close(), os.Remove(trial.Name()))
	}
	// The file's name is left out, since a reason that keeps changing would keep being told.
	if refusal, isRefusal := errors.AsType[*os.PathError](err); isRefusal {
		return fmt.Errorf("%s cannot be written: %w", m.Folder, refusal.Err)
	}
	return err
}

// keepSharing gives DSH each share of the plans' budgets once. While the hub is away, none is renewed.
func (m *Machine) keepSharing(ctx context.Context) {
	// An earlier run may have left some.
	for hasShares := true; ; {
		select {
		case <-ctx.Done():
			return
		case <-m.sharesDue:
		}
		m.mu.Lock()
		shares := m.shares
		m.mu.Unlock()
		if hasShares || len(shares) > 0 {
			err := m.plugin().ShareBudgets(ctx, shares)
			hasShares = len(shares) > 0 || err != nil
		}
	}
}

func (m *Machine) plugin() bridge.Plugin { return bridge.Plugin{Carrier: m.Tasks} }
