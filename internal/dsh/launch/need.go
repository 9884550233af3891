package launch

import (
	"context"
	"errors"
	"fmt"

	"go.uber.org/zap"

	"dshmcp/internal/setup"
)

// NeedDSH starts DSH if none is running and dsh_command is set, and waits for it. It fails only if ctx ends:
// some work needs no DSH after all, such as a repeat under a key, and a call that does will say why there is none.
func (s *Starter) NeedDSH(ctx context.Context) error {
	err := s.Ensure(ctx)
	if errors.Is(err, ErrNoCommand) || err == nil {
		return nil
	}
	s.Log.Info("no DSH was started", zap.Error(err))
	return ctx.Err()
}

// WhyNoHost tells a missing plugin from a stopped DSH, as far as the files allow.
func (s *Starter) WhyNoHost() string {
	installed, err := setup.InstalledPlugin(s.config.Home)
	switch {
	case err != nil:
		return fmt.Sprintf("its patch file cannot be read (%v); run dshmcp doctor", err)
	case installed.Hash == "" || !installed.FilesExist:
		return fmt.Sprintf("the dshmcp plugin is not installed in %s; the user should run dshmcp setup", s.config.Home)
	}
	switch obstacle := s.Obstacle(); {
	case obstacle == nil:
		return "it is not running; the next request or plan starts it, as does dshmcp start"
	case !errors.Is(obstacle, ErrNoCommand):
		return obstacle.Error()
	}
	return "it is not running; the user should start it (dsh web), or restart DSH Desktop if the plugin was " +
		"installed after it started"
}
