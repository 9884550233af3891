// Package changes decides what becomes of the work of tasks and plans: it is applied, discarded or pruned.
package changes

import (
	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/actors/plans"
	"dshmcp/internal/checkout"
	"dshmcp/internal/service/listing"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

// Keeper serves one home.
type Keeper struct {
	store    *persistence.Store
	plans    *planstore.Store
	actors   *actors.System
	git      *checkout.Manager
	lister   *listing.Lister
	summoner *plans.Summoner
	log      *zap.Logger
}

// New touches nothing until it is used.
func New(store *persistence.Store, system *actors.System, git *checkout.Manager, summoner *plans.Summoner, log *zap.Logger) *Keeper {
	return &Keeper{
		store: store, plans: store.Plans(), actors: system, git: git, lister: listing.New(store, system, git, log),
		summoner: summoner, log: log,
	}
}

func (k *Keeper) warn(what string, err error) {
	if err != nil {
		k.log.Warn(what, zap.Error(err))
	}
}
