package service

import (
	"context"
)

// NameHeir has an heir's waits also cover what another caller has yet to be told, now or later.
func (s *Service) NameHeir(ctx context.Context, heir, caller string) {
	s.nameHeirOnce(heir, caller, func() error { return s.store.NameHeir(ctx, heir, caller) })
}

// NameHeirIfKnown is NameHeir for a caller that most homes have never had.
func (s *Service) NameHeirIfKnown(ctx context.Context, heir, caller string) {
	s.nameHeirOnce(heir, caller, func() error {
		isKnown, err := s.store.KnowsCaller(ctx, caller)
		if !isKnown {
			return err
		}
		return s.store.NameHeir(ctx, heir, caller)
	})
}

// nameHeirOnce spares each later call the database. After a failure, the next one tries again.
func (s *Service) nameHeirOnce(heir, caller string, name func() error) {
	pair := [2]string{heir, caller}
	if _, isNamed := s.namedHeirs.Load(pair); isNamed {
		return
	}
	err := name()
	s.warn("a caller may not hear of the tasks that it inherits", err)
	if err == nil {
		s.namedHeirs.Store(pair, nil)
	}
}
