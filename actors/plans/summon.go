package plans

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"dshmcp/internal/base/detach"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// summonInterval is how often whoever follows a plan sees that a supervisor is alive.
const summonInterval = 2 * time.Second

// Summoner starts supervisors for one home.
type Summoner struct {
	StateDir string
	Store    *planstore.Store
	// Command is this program's `supervise`. Without one, plans wait for another process to start it.
	Command []string
	// ForPool is set if other machines are to find a supervisor here, even while no plan is open.
	ForPool bool

	// summonedAt is in Unix milliseconds.
	summonedAt atomic.Int64
}

// Summon starts a supervisor if a plan needs one and none runs.
// Call it after a change is committed: a supervisor that is leaving looks once more after it has unlocked.
func (s *Summoner) Summon(ctx context.Context) error {
	if s.Command == nil || !s.Store.Exists() {
		return nil
	}
	if err := EndOlderSupervisor(ctx, s.StateDir, s.Store); err != nil || Running(s.StateDir) {
		return err
	}
	busy, err := s.Store.Busy(ctx)
	if err != nil || len(busy) == 0 && !s.ForPool {
		return err
	}
	if err := detach.StartLogged(s.Command, LogPath(s.StateDir), s.noteFailure); err != nil {
		s.noteFailure(err.Error())
		return fmt.Errorf("the supervisor could not be started (%w); run dshmcp supervise", err)
	}
	return nil
}

// noteFailure gives each open plan the reason why it stands still. A supervisor that runs takes it away.
func (s *Summoner) noteFailure(complaint string) {
	ctx := context.Background()
	busy, _ := s.Store.Busy(ctx)
	if Running(s.StateDir) {
		return
	}
	trouble := fmt.Sprintf("the supervisor cannot run: %.600s", complaint)
	for _, version := range busy {
		// Should this fail, the next start fails again.
		_ = s.Store.Update(ctx, planstore.Hold(version.PlanID), planstore.Unsynced, func(plan *schedule.Plan) {
			plan.SetTrouble(trouble, time.Now().UnixMilli())
		})
	}
}

// SummonNowAndThen is Summon for a loop, and does nothing most of the time.
func (s *Summoner) SummonNowAndThen(ctx context.Context) error {
	now := time.Now()
	if now.Sub(time.UnixMilli(s.summonedAt.Load())) < summonInterval {
		return nil
	}
	s.summonedAt.Store(now.UnixMilli())
	return s.Summon(ctx)
}
