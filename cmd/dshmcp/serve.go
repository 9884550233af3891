package main

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"dshmcp/internal/config"
	"dshmcp/internal/service"
	"dshmcp/tools"
)

// configuredAddress is the value of a bare --http.
const configuredAddress = "ADDR"

func (a *app) serveCommand() *cobra.Command {
	var toolsets []string
	var address string
	cmd := &cobra.Command{
		Use:   "serve [--toolsets a,b] [--http [ADDR]]",
		Short: "Serve MCP on stdio, for a client that starts this, or over HTTP",
		// A flag whose value is optional does not take the next word, so the address arrives as an argument.
		Args: func(cmd *cobra.Command, args []string) error {
			if address == configuredAddress && len(args) == 1 {
				address, args = args[0], nil
			}
			return cobra.NoArgs(cmd, args)
		},
		RunE: a.withService(func(cmd *cobra.Command, _ []string, svc *service.Service) error {
			if cmd.Flags().Changed("toolsets") {
				if err := svc.Config().Set("toolsets", strings.Join(toolsets, ","), "--toolsets"); err != nil {
					return err
				}
			}
			if !slices.ContainsFunc(svc.Config().Toolsets, func(name string) bool { return name != "" }) {
				return errors.New("toolsets is empty, so there is nothing to serve; name some, such as delegate or all")
			}
			// A client that closes our stderr must not end the server.
			signal.Ignore(syscall.SIGPIPE)
			// Every client window has a server, so memory is dearer than the collector's time.
			debug.SetGCPercent(frugalGC)
			server := tools.NewServer(svc, version)
			defer server.Close()
			if !cmd.Flags().Changed("http") {
				return server.ServeStdio(cmd.Context(), os.Stdin, os.Stdout)
			}
			listener, err := net.Listen("tcp", listenAddress(address, svc.Config()))
			if err != nil {
				return fmt.Errorf("%w; give another address with --http HOST:PORT", err)
			}
			return server.ServeStreamableHTTP(cmd.Context(), listener, func(url, tokenSource string) {
				fmt.Fprintf(cmd.ErrOrStderr(), "dshmcp: serving %s with the bearer token from %s\n", url, tokenSource)
			})
		}),
	}
	cmd.Flags().StringSliceVar(&toolsets, "toolsets", nil,
		"delegate (the default), workspace, session, files, shell, agentTools, usage or all")
	cmd.Flags().StringVar(&address, "http", "",
		"serve Streamable HTTP at a port, a host or both (default 127.0.0.1:8790)")
	cmd.Flags().Lookup("http").NoOptDefVal = configuredAddress
	return cmd
}

// listenAddress fills in from the settings whatever was not given, so a bare port stays on loopback.
func listenAddress(given string, cfg *config.Config) string {
	given, _, _ = strings.Cut(strings.TrimPrefix(strings.TrimSpace(given), "http://"), "/")
	host, port, err := net.SplitHostPort(given)
	if _, notNumber := strconv.Atoi(given); notNumber == nil {
		port = given
	} else if err != nil && given != configuredAddress {
		host = strings.Trim(given, "[]")
	}
	return net.JoinHostPort(cmp.Or(host, cfg.HTTPHost, "127.0.0.1"), cmp.Or(port, strconv.Itoa(cfg.HTTPPort)))
}
