package service

import (
	"context"

	"dshmcp/internal/dsh/bridge"
)

// WhyNoConsent says why a person's consent would not allow a task's approvals. It is nil if it would.
// A page or a form asks this first, so that nobody is offered a choice that cannot work.
func (s *Service) WhyNoConsent(ctx context.Context, sessionID string) error {
	return s.NewToolsets().Consent(ctx, sessionID, "")
}

// NeedsConsent reports whether a grant was refused for want of the setting that lets a client give it.
func NeedsConsent(err error) bool { return bridge.Refused(err, "grant-forbidden") }

// grant does something that may widen what an agent does. If the settings forbid it and a person
// has consented, it brings the plugin that consent for one wait, and does it again.
func (s *Service) grant(ctx context.Context, sessionID, waitID string, consented bool, do func() error) error {
	err := do()
	if !consented || waitID == "" || !NeedsConsent(err) {
		return err
	}
	if err := s.NewToolsets().Consent(ctx, sessionID, waitID); err != nil {
		return err
	}
	return do()
}
