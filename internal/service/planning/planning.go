// Package planning is the front for plans: it checks and stores them, cancels them, and says how they stand.
// A supervisor carries them out.
package planning

import (
	"context"
	"time"

	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/actors/plans"
	"dshmcp/internal/checkout"
	"dshmcp/internal/config"
	"dshmcp/internal/dsh/launch"
	"dshmcp/internal/dsh/models"
	"dshmcp/internal/service/changes"
	"dshmcp/internal/service/machines"
	"dshmcp/persistence/planstore"
)

// Parts are what a Planner uses.
type Parts struct {
	Config   *config.Config
	Store    *planstore.Store
	Actors   *actors.System
	Git      *checkout.Manager
	Models   *models.Picker
	Starter  *launch.Starter
	Summoner *plans.Summoner
	Changes  *changes.Keeper
	Machines *machines.Pool
	Log      *zap.Logger
}

// Planner serves one home.
type Planner struct{ Parts }

// Cancel ends every task of a plan that has not ended. What has been merged stays.
func (p *Planner) Cancel(ctx context.Context, id string) (planstore.Record, error) {
	record, err := p.Store.Resolve(ctx, id)
	if err != nil {
		return record, err
	}
	if err := p.Store.Cancel(ctx, record.ID, time.Now().UnixMilli()); err != nil {
		return record, err
	}
	return record, p.Summoner.Summon(ctx)
}

func (p *Planner) warn(what string, err error) {
	if err != nil {
		p.Log.Warn(what, zap.Error(err))
	}
}
