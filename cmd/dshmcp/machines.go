package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"dshmcp/internal/config"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/internal/setup"
)

// poolTick is the time between a machine's beats.
const poolTick = time.Second

func (a *app) inviteCommand() *cobra.Command {
	var listen, address string
	cmd := &cobra.Command{
		Use:   "invite",
		Short: "Print a token with which another machine joins this one's plans",
		Long: "Print a token with which another machine joins this one's plans. It works once, for an hour.\n" +
			"A machine that has joined is sent the plans' code, instructions and env.",
		Example: "  dshmcp invite --listen 10.0.0.5:4870\n  dshmcp invite   # for each further machine",
		Args:    cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			cfg := svc.Config()
			if err := savePoolFlags(cfg, map[string]string{"listen": listen, "address": address}); err != nil {
				return err
			}
			token, err := svc.Machines.Invite(cmd.Context())
			if err != nil {
				return err
			}
			a.out.Say("%s", token.Encode())
			a.notes.Say("On the other machine, run within an hour: dshmcp join TOKEN\n"+
				"It will dial %s, and be sent your plans' code, instructions and env.", token.Address)
			return nil
		}),
	}
	cmd.Flags().StringVar(&listen, "listen", "", "listen on `HOST:PORT` from now on (saved as pool.listen)")
	cmd.Flags().StringVar(&address, "address", "", "the `HOST:PORT` that others dial, if it differs (saved as pool.address)")
	return cmd
}

// savePoolFlags stores those that were given, and puts them in force.
func savePoolFlags(cfg *config.Config, flags map[string]string) error {
	given := map[string]string{}
	for name, value := range flags {
		if value = strings.TrimSpace(value); value == "" {
			continue
		}
		if err := config.CheckAddress(value); err != nil {
			return fmt.Errorf("--%s %w", name, err)
		}
		if err := cfg.Set("pool."+name, value, "--"+name); err != nil {
			return err
		}
		given[name] = value
	}
	return setup.SavePoolSettings(cfg.Home, given)
}

func (a *app) machinesCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:     "machines",
		Short:   "List the machines that have joined",
		Example: "  dshmcp machines\n  dshmcp machines remove laptop",
		Args:    cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			listed, err := svc.Machines.List(cmd.Context(), "")
			switch {
			case err != nil:
				return err
			case asJSON:
				return a.out.JSON(reply.OrEmpty(listed))
			case len(listed) == 0:
				a.notes.Say("No machine has joined. dshmcp invite prints a token for one.")
			default:
				a.out.Machines(listed)
			}
			return nil
		}),
	}
	jsonFlag(cmd, &asJSON)
	cmd.AddCommand(&cobra.Command{
		Use:     "remove NAME",
		Short:   "Revoke a machine; its unfinished tasks start again elsewhere",
		Example: "  dshmcp machines remove laptop",
		Args:    cobra.ExactArgs(1),
		RunE: a.withService(func(cmd *cobra.Command, args []string, svc *service.Service) error {
			removed, err := svc.Machines.Remove(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			a.out.Say("Removed %s.", removed.Name)
			if removed.Tasks > 0 {
				a.out.Say("Its unfinished tasks (%d) start again elsewhere.", removed.Tasks)
			}
			return nil
		}),
	})
	return cmd
}
