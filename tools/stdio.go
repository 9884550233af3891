package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"

	"dshmcp/internal/service"
)

// drainTimeout is how long calls get to finish at exit. Codex kills a server 2 s after SIGTERM.
const drainTimeout = time.Second

// stdio serves one client with a goroutine for each request. The library's own
// loop has five workers, which five long waits would use up.
type stdio struct {
	*Server
	session   *session
	exchanges exchanges
	serving   sync.WaitGroup

	writing sync.Mutex
	out     io.Writer
}

// ServeStdio serves until in ends or ctx does. Open waits are then abandoned, and their tasks go on.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	calls, abandon := context.WithCancel(ctx)
	defer abandon()
	t := &stdio{Server: s, session: s.newSession(calls, stdioSessionID), out: out}
	go t.session.forward(calls, t.write)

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
			t.refuse(line, mcp.INVALID_REQUEST, tooLarge)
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
		if reply := t.handle(ctx, t.session, line); reply != nil {
			_ = t.write(reply)
		}
		return
	}
	ctx, exchange, refusal := t.exchanges.begin(ctx, id.Raw, len(line))
	if refusal != "" {
		t.refuse(line, mcp.INVALID_REQUEST, refusal)
		return
	}
	exchange.notify = t.write
	serve := func() { t.answer(ctx, &t.exchanges, t.session, line, t.write) }
	// The client's name must be known before a call that follows at once.
	if method.Str == string(mcp.MethodInitialize) {
		serve()
	} else {
		t.serving.Go(serve)
	}
}

func (t *stdio) refuse(request []byte, code int, message string) {
	_ = t.write(errorReply(request, code, message))
}

func (t *stdio) write(message any) error {
	line := append(service.Encode(message), '\n')
	t.writing.Lock()
	defer t.writing.Unlock()
	_, err := t.out.Write(line)
	return err
}
