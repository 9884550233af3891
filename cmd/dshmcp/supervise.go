package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"dshmcp/actors/plans"
	"dshmcp/actors/plans/agent"
	"dshmcp/actors/plans/errand"
	"dshmcp/actors/plans/hub"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/config"
	"dshmcp/internal/pool/link"
	"dshmcp/internal/service"
	"dshmcp/persistence/planstore"
)

const superviseName = "supervise"

func (a *app) superviseCommand() *cobra.Command {
	var stay bool
	cmd := &cobra.Command{
		Use:   superviseName,
		Short: "Run the open plans (started for you)",
		Long: "Run the home's open plans, and exit when none is left. While pool.listen is set, it stays for the machines.\n" +
			"dshmcp starts this by itself. With --stay it suits a service manager, which resumes plans after a reboot.",
		Example: "  dshmcp supervise --stay",
		Args:    cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			// It may run for days, so memory is dearer than the collector's time.
			debug.SetGCPercent(frugalGC)
			settings := currentSettings(svc.Config())
			pool := hub.New(hub.Parts{
				Worker: workerParts(svc, svc.Store().Plans(), settings), Tasks: svc.Actors(), Store: svc.Store(),
				Home: link.HomeIn(svc.Config().StateDir()), Version: errand.VersionOf(version), Tick: poolTick, Log: svc.Log(),
				Settings: func() hub.Settings {
					current := settings()
					return hub.Settings{Listen: current.PoolListen, Patience: time.Duration(current.PoolPatienceMs) * time.Millisecond}
				},
			})
			err := plans.Run(cmd.Context(), plans.Options{
				StateDir: svc.Config().StateDir(), Store: svc.Store().Plans(), Worker: pool, Pool: pool, Log: svc.Log(),
				Root: svc.Actors(), MaxRunning: settings.maxRunning, MaxChecks: svc.Config().MaxChecks, Stay: stay,
			})
			switch {
			case errors.Is(err, plans.ErrSupervised):
				svc.Log().Info(err.Error())
				if a.notes.IsTerminal() {
					a.notes.Say("Another supervisor is at work in this home.")
				}
				return nil
			case errors.Is(err, context.Canceled):
				return nil // a service manager takes anything else for a failure
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&stay, "stay", false, "keep running while no plan is open")
	return cmd
}

// workerParts are the same on a hub and on a joined machine, but for whose plans they are.
func workerParts(svc *service.Service, store *planstore.Store, settings settingsReader) worker.Parts {
	return worker.Parts{
		Agents: &agent.Sessions{
			Starter: svc.Starter(), Tasks: svc.Actors(), Models: svc.Models, Store: svc.Store(), Plans: store,
			MaxRunning: settings.maxRunning,
		},
		Shell: svc.NewToolsets(), Git: svc.Git(), Store: store, MaxChecks: svc.Config().MaxChecks,
	}
}

// settingsReader reads the settings afresh, so that some can be changed under a long plan.
type settingsReader func() *config.Config

func (read settingsReader) maxRunning() int { return read().MaxRunning }

// currentSettings keeps to the last that could be read.
func currentSettings(cfg *config.Config) settingsReader {
	var last atomic.Pointer[config.Config]
	last.Store(cfg)
	return func() *config.Config {
		if current, err := config.Load(cfg.Home, os.Getenv); err == nil {
			last.Store(current)
		}
		return last.Load()
	}
}

// resumePlans lets a service start supervisors, and starts one if a plan has lost its own.
func resumePlans(cmd *cobra.Command, svc *service.Service) {
	executable, err := os.Executable()
	if err != nil {
		return
	}
	svc.Summoner.Command = []string{executable, superviseName, "--home", svc.Config().Home}
	if err := svc.Summoner.Summon(cmd.Context()); err != nil {
		svc.Log().Debug("no supervisor was started", zap.Error(err))
	}
}
