package main

import (
	"os"

	"github.com/spf13/cobra"

	"dshmcp/internal/service"
	"dshmcp/internal/ui/web"
)

func (a *app) uiCommand() *cobra.Command {
	var port uint16
	cmd := &cobra.Command{
		Use:     "ui",
		Short:   "Serve a live task board and the settings to your browser",
		Long:    "Serve a live task board and the settings on 127.0.0.1, and print the address to open.\nThe address holds a token, which is new each time.",
		Example: "  dshmcp ui\n  dshmcp ui --port 7420",
		Args:    cobra.NoArgs,
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			server, err := web.Listen(svc, a.pageOptions(port))
			if err != nil {
				return err
			}
			a.notes.Say("Open this address. Whoever has it can read and steer your tasks. Ctrl-C stops the page, not the tasks.")
			a.out.Say("%s", server.URL())
			return server.Serve(cmd.Context())
		}),
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "the `port` to serve on (default: a free one)")
	return cmd
}

// pageOptions tell the page which of this command's outputs an agent could read.
func (a *app) pageOptions(port uint16) web.Options {
	stdout, err := os.Stdout.Stat()
	options := web.Options{Version: version, Port: port, AddressIsOnDisk: err != nil || stdout.Mode().IsRegular()}
	// Whoever has the token can ask for a code, so it must not go to a pipe, which may end in a log.
	if a.notes.IsTerminal() {
		options.ShowCode = func(code string) {
			a.notes.Say("To let the page allow approvals, type this code there, and nowhere else: %s", code)
		}
	}
	return options
}
