package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"dshmcp/internal/base/detach"
	"dshmcp/internal/base/pause"
	"dshmcp/internal/service"
)

// Upkeep has a process of its own, so that a client which exits does not cut it off, and no server grows by it.

const (
	upkeepName     = "upkeep"
	upkeepInterval = 24 * time.Hour
	// upkeepCheck is how often a command that stays up asks whether upkeep is due.
	upkeepCheck    = time.Hour
	upkeepPatience = 10 * time.Minute
)

// upkeepFile names the lock, the log, or the stamp whose time is that of the last start.
func upkeepFile(svc *service.Service, extension string) string {
	return filepath.Join(svc.Config().StateDir(), upkeepName+extension)
}

func (a *app) upkeepCommand() *cobra.Command {
	return &cobra.Command{
		Use:    upkeepName,
		Short:  "Remove what has outlived its time (started for you)",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			lock := flock.New(upkeepFile(svc, ".lock"))
			defer func() { _ = lock.Close() }()
			if taken, err := detach.Lock(lock); !taken {
				return err
			}
			ctx, cancel := context.WithTimeout(cmd.Context(), upkeepPatience)
			defer cancel()
			return svc.Changes.Upkeep(ctx, time.Now())
		}),
	}
}

// keepUp starts upkeep if it is due, and goes on doing so until ctx ends.
func keepUp(ctx context.Context, svc *service.Service) {
	check := func() {
		if err := startUpkeepIfDue(svc); err != nil {
			svc.Log().Debug("upkeep was not started", zap.Error(err))
		}
	}
	check()
	go func() {
		for pause.For(ctx, upkeepCheck) {
			check()
		}
	}()
}

// startUpkeepIfDue only starts the clock in a home that has no stamp yet.
func startUpkeepIfDue(svc *service.Service) error {
	stamp := upkeepFile(svc, ".stamp")
	last, err := os.Stat(stamp)
	hasStamp := err == nil
	if hasStamp && time.Since(last.ModTime()).Abs() < upkeepInterval || !svc.Store().Plans().Exists() {
		return nil
	}
	if err := os.WriteFile(stamp, []byte("\n"), 0o600); err != nil || !hasStamp {
		return err
	}
	executable, err := os.Executable()
	if err != nil {
		return err
	}
	command := []string{executable, upkeepName, "--home", svc.Config().Home}
	return detach.StartLogged(command, upkeepFile(svc, ".log"), func(complaint string) { svc.Log().Warn(complaint) })
}
