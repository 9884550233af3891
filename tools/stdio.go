package tools

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"

	"dshmcp/internal/service"
)

const (
	// maxRequestBytes holds the longest instruction even with every character escaped, or several images.
	maxRequestBytes = 64 << 20
	maxNesting      = 128
	// drainTimeout is how long calls get to finish at exit. Codex kills a server 2 s after SIGTERM.
	drainTimeout = time.Second
)

// stdio serves one client with a goroutine for each request. The library's own
// loop has five workers, which five long waits would use up.
type stdio struct {
	*Server
	exchanges exchanges
	serving   sync.WaitGroup

	writing sync.Mutex
	out     io.Writer
}

// ServeStdio serves until in ends or ctx does. Open waits are then abandoned, and their tasks go on.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	t := &stdio{Server: s, out: out}
	session := newStdioSession()
	if err := s.mcp.RegisterSession(ctx, session); err != nil {
		return err
	}
	defer s.mcp.UnregisterSession(ctx, session.SessionID())
	calls, abandon := context.WithCancel(s.mcp.WithContext(ctx, session))
	defer abandon()
	go t.forward(calls, session.notifications)

	ended := make(chan error, 1)
	// The reader counts as serving, so that no call is added to a group that has drained.
	t.serving.Go(func() { ended <- t.readRequests(calls, in) })
	var err error
	select {
	case err = <-ended:
		// A client may close its end after its last request, and still read the replies.
		t.drain(drainTimeout / 2)
		abandon()
		t.drain(drainTimeout / 2)
	case <-ctx.Done():
		t.drain(drainTimeout / 2)
	}
	return err
}

func (t *stdio) drain(patience time.Duration) {
	drained := make(chan struct{})
	go func() {
		t.serving.Wait()
		close(drained)
	}()
	select {
	case <-drained:
	case <-time.After(patience):
	}
}

func (t *stdio) readRequests(ctx context.Context, in io.Reader) error {
	lines := bufio.NewReaderSize(in, 64<<10)
	for ctx.Err() == nil {
		line, whole, err := readLine(lines)
		if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff"))); !whole {
			t.refuse(line, mcp.INVALID_REQUEST, fmt.Sprintf("the request is over the limit of %d MiB", maxRequestBytes>>20))
		} else if len(line) > 0 {
			t.dispatch(ctx, line)
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
	}
	return nil
}

// readLine keeps only the start of a line that is too long, and skips the rest.
func readLine(lines *bufio.Reader) (line []byte, whole bool, err error) {
	var pieces [][]byte
	for size := 0; ; {
		piece, err := lines.ReadSlice('\n')
		if size += len(piece); size <= maxRequestBytes {
			pieces = append(pieces, bytes.Clone(piece))
		} else {
			pieces = pieces[:1:1]
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(pieces, nil), size <= maxRequestBytes, err
		}
	}
}

func (t *stdio) dispatch(ctx context.Context, line []byte) {
	if code, problem := checkMessage(line); problem != "" {
		t.refuse(line, code, problem)
		return
	}
	id, method := gjson.GetBytes(line, "id"), gjson.GetBytes(line, "method")
	switch {
	case method.Str == "notifications/cancelled":
		t.exchanges.cancel(gjson.GetBytes(line, "params.requestId").Raw)
		return
	case id.Type == gjson.Null:
		if reply := t.handle(ctx, line); reply != nil {
			_ = t.write(reply)
		}
		return
	}
	ctx, exchange, refusal := t.exchanges.begin(ctx, id.Raw, len(line))
	if refusal != "" {
		t.refuse(line, mcp.INVALID_REQUEST, refusal)
		return
	}
	serve := func() {
		if method.Str == string(mcp.MethodToolsCall) {
			t.exchanges.awaitSettled()
		}
		reply := t.handle(ctx, line)
		t.exchanges.finish(exchange, func() error {
			if reply == nil {
				return nil
			}
			return t.write(reply)
		})
	}
	// The client's name must be known before a call that follows at once.
	if method.Str == string(mcp.MethodInitialize) {
		serve()
	} else {
		t.serving.Go(serve)
	}
}

// checkMessage refuses what is not one JSON object of a sane depth.
func checkMessage(message []byte) (code int, problem string) {
	depth, quoted := 0, false
	for i := 0; i < len(message); i++ {
		switch c := message[i]; {
		case c == '\\' && quoted:
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '{' || c == '[':
			if depth++; depth > maxNesting {
				return mcp.INVALID_REQUEST, fmt.Sprintf("the request is nested deeper than the limit of %d", maxNesting)
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	if !json.Valid(message) {
		return mcp.PARSE_ERROR, "the request is not JSON"
	}
	if bytes.TrimSpace(message)[0] != '{' {
		return mcp.INVALID_REQUEST, "a request must be one JSON object; batches are not supported"
	}
	return 0, ""
}

func (t *stdio) handle(ctx context.Context, line []byte) (reply any) {
	defer func() {
		if reason := recover(); reason != nil {
			t.service.Log.Error("a request panicked", zap.Any("reason", reason), zap.Stack("stack"))
			reply = errorReply(line, mcp.INTERNAL_ERROR, "internal error")
		}
	}()
	return t.mcp.HandleMessage(ctx, line)
}

func errorReply(request []byte, code int, message string) any {
	var id any
	if given := gjson.GetBytes(request, "id"); (given.Type == gjson.Number || given.Type == gjson.String) && json.Valid([]byte(given.Raw)) {
		id = json.RawMessage(given.Raw)
	}
	return map[string]any{"jsonrpc": mcp.JSONRPC_VERSION, "id": id, "error": map[string]any{"code": code, "message": message}}
}

func (t *stdio) refuse(request []byte, code int, message string) {
	_ = t.write(errorReply(request, code, message))
}

func (t *stdio) forward(ctx context.Context, notifications <-chan mcp.JSONRPCNotification) {
	for {
		select {
		case notification := <-notifications:
			_ = t.write(notification)
		case <-ctx.Done():
			return
		}
	}
}

func (t *stdio) write(message any) error {
	line := append(service.Encode(message), '\n')
	t.writing.Lock()
	defer t.writing.Unlock()
	_, err := t.out.Write(line)
	return err
}
