package main

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"dshmcp/internal/base/paths"
	"dshmcp/internal/service"
	"dshmcp/internal/setup/relay"
)

func (a *app) importCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "import [FOLDER]",
		Short: "Copy DSH_MCP's tasks, reports and model preference",
		Long:  "Copy DSH_MCP's tasks, reports and model preference, keeping ids and sequence numbers.\nThe originals are only read, and importing again adds only what is new.",
		Example: `  dshmcp import                 # from dsh-mcp-relay in the DSH home
  dshmcp import ~/relay-state`,
		Args: cobra.MaximumNArgs(1),
		RunE: a.withService(func(cmd *cobra.Command, args []string, svc *service.Service) (err error) {
			dir := importer(svc).DefaultDir()
			if len(args) > 0 {
				if dir, err = paths.Expand(args[0]); err != nil {
					return err
				}
			}
			if !asJSON {
				return runImport(cmd, svc, dir)
			}
			imported, err := importer(svc).Import(cmd.Context(), dir)
			return errors.Join(err, a.out.JSON(imported))
		}),
	}
	jsonFlag(cmd, &asJSON)
	return cmd
}

func runImport(cmd *cobra.Command, svc *service.Service, dir string) error {
	imported, err := importer(svc).Import(cmd.Context(), dir)
	if err == nil || imported != (relay.Imported{}) {
		fmt.Fprintf(cmd.OutOrStdout(), "Imported %d new tasks and %d new reports.\n", imported.Tasks, imported.Reports)
	}
	if imported.Preference {
		fmt.Fprintln(cmd.OutOrStdout(), "Imported the model preference.")
	}
	return err
}

// offerImport asks only on a terminal.
func offerImport(cmd *cobra.Command, svc *service.Service) error {
	count := importer(svc).Unimported(cmd.Context())
	if count == 0 {
		return nil
	}
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		fmt.Fprintf(cmd.OutOrStdout(), "DSH_MCP has %d tasks here; `dshmcp import` brings them over.\n", count)
		return nil
	}
	fmt.Fprintf(cmd.OutOrStdout(), "DSH_MCP has %d tasks here. Import them? [y/N] ", count)
	answered := make(chan string, 1)
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		answered <- line
	}()
	select {
	case line := <-answered:
		if strings.HasPrefix(strings.ToLower(strings.TrimSpace(line)), "y") {
			return runImport(cmd, svc, importer(svc).DefaultDir())
		}
	case <-cmd.Context().Done():
	}
	return nil
}

func importer(svc *service.Service) *relay.Importer {
	return relay.NewImporter(svc.Config(), svc.Store())
}
