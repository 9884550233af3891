package main

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"dshmcp/internal/service"
	"dshmcp/tools"
)

func (a *app) serveCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "serve",
		Short: "Serve MCP on stdio; a client starts this",
		Args:  cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			// A client that closes our stderr must not end the server.
			signal.Ignore(syscall.SIGPIPE)
			return tools.NewServer(svc, version).ServeStdio(cmd.Context(), os.Stdin, os.Stdout)
		}),
	}
}
