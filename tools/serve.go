package tools

import (
	"context"
	"fmt"
	"io"
	"net"
	"path"

	"dshmcp/tools/transport"
)

const shortestToken = 16

func (s *Server) transport() *transport.Server {
	return &transport.Server{
		MCP: s.mcp, Log: s.service.Log(), Ledger: s.service.Actors(), Follow: s.followTurns, Methods: s.taskMethods(),
	}
}

// ServeStdio serves until in ends or ctx does. Open waits are then abandoned, and their tasks go on.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	return s.transport().ServeStdio(ctx, in, out)
}

// ServeStreamableHTTP serves until ctx ends, and calls ready with the endpoint's URL and
// where its token is. Open waits are then abandoned, and their tasks go on.
func (s *Server) ServeStreamableHTTP(
	ctx context.Context, listener net.Listener, ready func(url, tokenSource string),
) error {
	defer listener.Close()
	cfg := s.service.Config()
	token, source, err := cfg.HTTPToken()
	if err != nil {
		return err
	}
	if len(token) < shortestToken {
		s.service.Log().Warn(fmt.Sprintf("the HTTP token from %s is under %d characters, and so can be guessed",
			source, shortestToken))
	}
	options := transport.HTTPOptions{
		Path: path.Join("/", cfg.HTTPPath), Token: token, AllowedHosts: cfg.AllowedHosts,
		SessionClients: []string{claudeCode},
	}
	s.endpoint, s.tokenSource = "http://"+listener.Addr().String()+options.Path, source
	return s.transport().ServeStreamable(ctx, listener, options, func() { ready(s.endpoint, source) })
}
