package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"github.com/spf13/cobra"

	"dshmcp/actors/plans/errand"
	"dshmcp/actors/plans/machine"
	"dshmcp/actors/plans/worker"
	"dshmcp/internal/base/detach"
	"dshmcp/internal/base/paths"
	"dshmcp/internal/checkout"
	"dshmcp/internal/pool/link"
	"dshmcp/internal/service"
	"dshmcp/persistence"
)

// maxTokenBytes is far more than any token has.
const maxTokenBytes = 4096

func (a *app) joinCommand() *cobra.Command {
	var name string
	cmd := &cobra.Command{
		Use:   "join [TOKEN]",
		Short: "Work for the plans of another machine, until stopped",
		Long: "Work for the plans of the machine that made the token, the hub, until this is stopped.\n" +
			"The hub will run agents and commands here, in this DSH's sandbox and on this DSH's provider key.\n" +
			"With - the token is read from stdin. With none, a machine that has joined goes on.",
		Example: "  dshmcp join dshmcp1mfrggzdf…\n  dshmcp join",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.withService(func(cmd *cobra.Command, args []string, svc *service.Service) error {
			ctx, home := cmd.Context(), link.HomeIn(svc.Config().StateDir())
			if err := errors.Join(checkout.CheckGit(ctx), os.MkdirAll(string(home), 0o700)); err != nil {
				return err
			}
			lock := flock.New(machine.LockPath(home))
			defer func() { _ = lock.Close() }()
			if taken, err := detach.Lock(lock); !taken {
				return cmp.Or(err, errors.New("dshmcp join is already running in this home"))
			}
			membership, err := membershipFor(ctx, home, args, name)
			if err != nil {
				return err
			}
			if err = a.work(ctx, svc, membership); errors.Is(err, context.Canceled) {
				a.notes.Say("Stopped. The agents that are at work here go on; dshmcp join takes them up again.")
				return nil // a service manager takes anything else for a failure
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&name, "name", "", "what the hub calls this machine (default: its host's name)")
	return cmd
}

func membershipFor(ctx context.Context, home link.Home, args []string, name string) (machine.Membership, error) {
	if len(args) == 0 {
		membership, err := machine.LoadMembership(home)
		if err == nil && membership.Name == "" {
			err = errors.New("this home has joined no pool; give a token from dshmcp invite")
		}
		return membership, err
	}
	text := args[0]
	if text == "-" {
		piped, err := io.ReadAll(io.LimitReader(os.Stdin, maxTokenBytes))
		if err != nil {
			return machine.Membership{}, err
		}
		text = string(piped)
	}
	token, err := link.ParseToken(text)
	if err != nil {
		return machine.Membership{}, err
	}
	return machine.Enrol(ctx, home, token, name, errand.VersionOf(version))
}

func (a *app) work(ctx context.Context, svc *service.Service, membership machine.Membership) error {
	cfg := svc.Config()
	// Projects behave differently under a hidden folder, such as the DSH home.
	root, err := paths.Expand(cmp.Or(cfg.WorktreeRoot, "~"))
	if err != nil {
		return err
	}
	folder := filepath.Join(root, "dshmcp-pool", fmt.Sprintf("%s-%.6s", membership.Name, membership.Pin))
	a.notes.Say("This machine works for the hub at %s, as %s.\n"+
		"That hub will run commands and agents here, in DSH's sandbox, and they spend this machine's provider key.\n"+
		"Its code is kept in %s. Ctrl-C stops this.", membership.Address, membership.Name, folder)

	copies := persistence.New(link.HomeIn(cfg.StateDir()).Path("plans"))
	defer func() { _ = copies.Close() }()
	settings := currentSettings(cfg)
	work := worker.New(workerParts(svc, copies.Plans(), settings))
	slots := func(ctx context.Context) (int, error) {
		delegated, err := work.CountDelegated(ctx)
		if err != nil {
			return 0, cmp.Or(svc.Starter().NeedDSH(ctx), err)
		}
		ofOwnPlans, err := svc.Store().Plans().SlotsTakenHere(ctx)
		return max(settings.maxRunning()-delegated-ofOwnPlans, 0), err
	}
	return machine.New(machine.Parts{
		Membership: membership, Version: errand.VersionOf(version), Folder: folder, Worker: work, Plans: copies.Plans(),
		Tasks: svc.Actors(), Store: svc.Store(), Git: svc.Git(), Slots: slots, MaxChecks: cfg.MaxChecks,
		Tick: poolTick, Log: svc.Log(), Say: a.notes.Say,
	}).Run(ctx)
}
