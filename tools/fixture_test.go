package tools

import (
	"bufio"
	"context"
	"io"
	"testing"

	"github.com/tidwall/gjson"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"dshmcp/internal/config"
	"dshmcp/internal/reply"
	"dshmcp/internal/service"
	"dshmcp/tools/transport"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newTestServer serves an empty home that no DSH runs on.
func newTestServer(t *testing.T, toolsets ...string) *Server {
	t.Helper()
	return newLoggingServer(t, zap.NewNop(), toolsets...)
}

func newLoggingServer(t *testing.T, log *zap.Logger, toolsets ...string) *Server {
	t.Helper()
	cfg, err := config.Load(t.TempDir(), func(string) string { return "" })
	must(t, err)
	if toolsets != nil {
		cfg.Toolsets = toolsets
	}
	svc := service.New(cfg, log)
	t.Cleanup(svc.Close)
	return NewServer(svc, "test")
}

// holder is a tool named hold, which waits as a long poll does.
type holder struct {
	entered chan struct{}
	release chan struct{}
	// ended says of each call that was cut short whether its client withdrew it.
	ended chan bool
}

func addHolder(s *Server) holder {
	h := holder{make(chan struct{}, 1000), make(chan struct{}), make(chan bool, 1000)}
	addTool(s, "hold", "Wait.", reads, func(ctx context.Context, c *call, _ struct{}) (any, error) {
		h.entered <- struct{}{}
		select {
		case <-h.release:
		case <-ctx.Done():
			h.ended <- transport.ExchangeOf(ctx).Withdrawn()
		}
		return c.caller, nil
	})
	return h
}

func request(id any, method string, params object) string {
	return string(reply.Encode(object{"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
}

func initialize(id any) string {
	return request(id, "initialize", object{"protocolVersion": "2025-06-18", "capabilities": object{}, "clientInfo": object{"name": "tester", "version": "0"}})
}

func toolCall(id any, name string) string { return request(id, "tools/call", object{"name": name}) }

func cancellation(id any) string {
	return string(reply.Encode(object{"jsonrpc": "2.0", "method": "notifications/cancelled", "params": object{"requestId": id}}))
}

// pipe is a client of ServeStdio.
type pipe struct {
	t      *testing.T
	in     io.WriteCloser
	out    *bufio.Reader
	served chan struct{}
}

func pipeTo(t *testing.T, s *Server) *pipe {
	serverIn, in := io.Pipe()
	out, serverOut := io.Pipe()
	p := &pipe{t, in, bufio.NewReader(out), make(chan struct{})}
	go func() {
		defer close(p.served)
		defer serverOut.Close()
		if err := s.ServeStdio(context.Background(), serverIn, serverOut); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() {
		_, _ = in.Close(), out.Close()
		<-p.served
	})
	return p
}

func (p *pipe) send(line string) {
	p.t.Helper()
	_, err := io.WriteString(p.in, line+"\n")
	must(p.t, err)
}

func (p *pipe) receive() gjson.Result {
	p.t.Helper()
	line, err := p.out.ReadString('\n')
	must(p.t, err)
	return gjson.Parse(line)
}
