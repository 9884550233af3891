package main

import (
	"context"
	"errors"
	"os"
	"runtime/debug"
	"sync/atomic"

	"github.com/spf13/cobra"
	"go.uber.org/zap"

	"dshmcp/actors/plans"
	"dshmcp/actors/plans/agent"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/config"
	"dshmcp/internal/service"
)

const superviseName = "supervise"

func (a *app) superviseCommand() *cobra.Command {
	var stay bool
	cmd := &cobra.Command{
		Use:   superviseName,
		Short: "Run the open plans (started for you)",
		Long: "Run the home's open plans, and exit when none is left.\n" +
			"dshmcp starts this by itself. With --stay it suits a service manager, which resumes plans after a reboot.",
		Example: "  dshmcp supervise --stay",
		Args:    cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			// It may run for days, so memory is dearer than the collector's time.
			debug.SetGCPercent(40)
			maxRunning := currentMaxRunning(svc.Config())
			work := worker.New(worker.Parts{
				Agents: &agent.Sessions{
					Starter: svc.Starter(), Tasks: svc.Actors(), Models: svc.Models, Store: svc.Store(), MaxRunning: maxRunning,
				},
				Shell: svc.NewToolsets(), Git: svc.Git(), Store: svc.Store().Plans(), MaxChecks: svc.Config().MaxChecks,
			})
			err := plans.Run(cmd.Context(), plans.Options{
				StateDir: svc.Config().StateDir(), Store: svc.Store().Plans(), Worker: work, Log: svc.Log(),
				Root: svc.Actors(), MaxRunning: maxRunning, MaxChecks: svc.Config().MaxChecks, Stay: stay,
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

// currentMaxRunning reads the setting afresh, so that it can be changed under a long plan.
func currentMaxRunning(cfg *config.Config) func() int {
	var last atomic.Int64
	last.Store(int64(cfg.MaxRunning))
	return func() int {
		if current, err := config.Load(cfg.Home, os.Getenv); err == nil {
			last.Store(int64(current.MaxRunning))
		}
		return int(last.Load())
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
