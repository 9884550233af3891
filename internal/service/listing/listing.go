// Package listing lists tasks and plans as they stand. It reads a log only where a stored summary does not hold.
package listing

import (
	"go.uber.org/zap"

	"dshmcp/actors"
	"dshmcp/internal/checkout"
	"dshmcp/persistence"
)

// Lister lists one home.
type Lister struct {
	store  *persistence.Store
	actors *actors.System
	git    *checkout.Manager
	log    *zap.Logger
}

// New reads nothing until it is used.
func New(store *persistence.Store, system *actors.System, git *checkout.Manager, log *zap.Logger) *Lister {
	return &Lister{store: store, actors: system, git: git, log: log}
}
