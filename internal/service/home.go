package service

import (
	"context"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/launch"
)

// GlanceAtHosts is SurveyHosts for a page that asks every second.
func (s *Service) GlanceAtHosts(ctx context.Context) (running []bridge.Identity, silent int) {
	return s.hosts.Glance(ctx)
}

// SurveyHosts returns the DSH processes of the home that answer, the newest first, and counts those that do not.
func (s *Service) SurveyHosts(ctx context.Context) (running []bridge.Identity, silent int) {
	return s.hosts.Survey(ctx)
}

// CheckDatabase reads the whole database and reports any damage. It always returns the file's path.
func (s *Service) CheckDatabase(ctx context.Context) (path string, err error) {
	return s.store.Path(), s.store.Check(ctx)
}

// Starter starts DSH by the setting dsh_command.
func (s *Service) Starter() *launch.Starter { return s.starter }
