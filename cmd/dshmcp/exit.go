package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"dshmcp/actors/status"
)

// exitCode is an error that has been explained already. docs/commands.md lists the codes.
type exitCode int

const (
	exitOK exitCode = iota
	exitError
	exitUsage
	exitFailed
	exitCancelled
	exitCutShort
	exitUnknown
	exitConflict
	exitNeedsYou
	exitTestsChanged
	// exitTimedOut is what timeout(1) gives.
	exitTimedOut exitCode = 124
	// exitDetached is what a shell gives for Ctrl-C.
	exitDetached exitCode = 130
)

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// exitFor is the code for the last that is known of a request.
func exitFor(last status.Status) exitCode {
	switch last {
	case status.Completed:
		return exitOK
	case status.Failed:
		return exitFailed
	case status.Cancelled, status.Dropped:
		return exitCancelled
	case status.Interrupted, status.Blocked:
		return exitCutShort
	}
	return exitUnknown
}

// conclude reports a command's error, and picks the exit code.
func (a *app) conclude(ctx context.Context, cmd *cobra.Command, err error) (code exitCode) {
	switch {
	case err == nil || errors.As(err, &code):
		return code
	case ctx.Err() != nil && errors.Is(err, context.Canceled):
		return exitDetached
	case !a.understood:
		a.notes.Say("dshmcp: %v\nSee: %s --help", err, cmd.CommandPath())
		return exitUsage
	}
	a.notes.Say("dshmcp: %v", err)
	return exitError
}
