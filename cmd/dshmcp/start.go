package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"dshmcp/internal/dsh/launch"
	"dshmcp/internal/service"
)

func (a *app) startCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "start",
		Short: "Start DSH by the setting dsh_command, unless it is running",
		Long: "Start DSH by the setting dsh_command, unless it is running, and wait until it answers.\n" +
			"A request or a plan does this by itself. This command also skips the pause after a failed start.",
		Example: "  dshmcp setup --dsh-command \"dsh web --no-open\"\n  dshmcp start",
		Args:    cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			running, _ := svc.SurveyHosts(cmd.Context())
			wasRunning := len(running) > 0
			if !wasRunning {
				if err := svc.Starter().Retry(cmd.Context()); errors.Is(err, launch.ErrNoCommand) {
					return fmt.Errorf(`%w; save it with: dshmcp setup --dsh-command "dsh web --no-open"`, err)
				} else if err != nil {
					return err
				}
				running, _ = svc.SurveyHosts(cmd.Context())
			}
			switch {
			case len(running) == 0:
				return errors.New("a DSH is running but does not answer, so no other was started; resume or end it")
			case asJSON:
				return a.out.JSON(map[string]any{"started": !wasRunning, "pid": running[0].PID})
			case wasRunning:
				a.out.Say("DSH is already running, as process %d.", running[0].PID)
			default:
				a.out.Say("DSH is running, as process %d. Its output and sign-in link are in %s", running[0].PID,
					svc.Starter().LogPath())
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func (a *app) booterCommand() *cobra.Command {
	return &cobra.Command{
		Use:    launch.BooterCommand,
		Short:  "Start DSH and watch it boot (started for you)",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := a.config()
			if err != nil {
				return err
			}
			svc := newService(cfg)
			defer svc.Close()
			return svc.Starter().Boot(cmd.Context())
		},
	}
}
