package main

import (
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"dshmcp/actors/status"
	"dshmcp/internal/service"
	"dshmcp/internal/ui/display"
	"dshmcp/persistence/planstore"
)

func (a *app) followCommand() *cobra.Command {
	f := following{awaitFollowUps: true}
	cmd := &cobra.Command{
		Use:   "follow ID",
		Short: "Follow a task's newest request to its end",
		Long: "Show a task's reports and progress on stderr until its newest request ends, then print " +
			"the answer.\n\n" + outcomeHelp,
		Example:           "  dshmcp follow 3f9a\n  dshmcp follow 3f9a --json | jq -r .output",
		Args:              oneTask,
		ValidArgsFunction: a.completeTask,
		RunE: a.withIDs(firstArgument, func(cmd *cobra.Command, args []string, svc *service.Service) error {
			if planstore.IsID(args[0]) {
				return a.followPlan(cmd.Context(), svc, args[0], planFlags{asJSON: f.asJSON})
			}
			task, err := svc.Store().Resolve(cmd.Context(), args[0])
			if err != nil {
				return err
			}
			f.sessionID = task.SessionID
			return a.follow(cmd.Context(), svc, f)
		}),
	}
	jsonFlag(cmd, &f.asJSON)
	return cmd
}

// following says which request to follow and how to print its end.
type following struct {
	sessionID, requestID string
	// reported is the last report to leave out.
	reported int64
	asJSON   bool
	// exact prints the answer byte for byte, for a program.
	exact bool
	// awaitFollowUps also waits for what the request's jobs cause.
	awaitFollowUps bool
}

func (a *app) follow(ctx context.Context, svc *service.Service, f following) error {
	progress := a.notes.Progress(f.reported)
	state, err := svc.Follow(ctx, f.sessionID, f.requestID, f.awaitFollowUps, progress.Show)
	progress.Close()
	switch {
	case err != nil && ctx.Err() != nil:
		return a.detached(f.sessionID, exitDetached)
	case err != nil:
	case f.asJSON:
		err = a.out.JSON(state)
	case state.Status != status.Completed:
		a.notes.Partial(state.Text())
	case f.exact:
		_, err = io.WriteString(os.Stdout, state.Text())
	default:
		a.out.Say("%s", strings.TrimRight(state.Text(), "\r\n"))
	}
	if err != nil {
		return err
	}
	code := exitFor(state.Status)
	if code == exitUnknown {
		a.notes.Say("That is no outcome, so do not send it again. Look later with: dshmcp follow %s",
			display.ShortID(f.sessionID))
	}
	return code
}

func (a *app) detached(sessionID string, code exitCode) error {
	a.notes.Say("The task goes on in DSH.\n  Come back: dshmcp follow %[1]s\n  Stop it:   dshmcp cancel %[1]s",
		display.ShortID(sessionID))
	return code
}
