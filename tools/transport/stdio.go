package transport

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"dshmcp/internal/reply"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/tidwall/gjson"
)

// drainTimeout is how long calls get to finish at exit. Codex kills a server 2 s after SIGTERM.
const drainTimeout = time.Second

// stdio serves one client with a goroutine for each request. The library's own
// loop has at most 100 workers, which as many long waits would use up.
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
	t := &stdio{Server: s, session: s.newSession(calls, StdioSessionID), out: out}
	t.exchanges.ledger = s.Ledger
	t.session.forms = &forms{write: t.write}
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
	t.takeLeave()
	return err
}

// takeLeave counts an orderly end as a sign of life. A live client closes the input or sends a signal, and
// keeps the output open. When a client dies, or sshd drops a dead link, both go at once.
func (t *stdio) takeLeave() {
	last := t.exchanges.heardOn(nil)
	out, isFile := t.out.(*os.File)
	if len(last) == 0 || !isFile {
		return
	}
	time.Sleep(closePatience)
	if readToTheEnd(out) {
		t.exchanges.confirm(last)
	}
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
		line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
		if !whole {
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
		size += len(piece)
		if size <= MaxRequestBytes {
			pieces = append(pieces, bytes.Clone(piece))
		} else {
			pieces = pieces[:1:1]
		}
		if !errors.Is(err, bufio.ErrBufferFull) {
			return bytes.Join(pieces, nil), size <= MaxRequestBytes, err
		}
	}
}

// dispatch takes any message as a sign of life, which confirms the replies before it.
func (t *stdio) dispatch(ctx context.Context, message []byte) {
	weight, problem := weigh(message)
	if problem != nil {
		t.refuse(message, problem.code, problem.text)
		return
	}
	id, method := gjson.GetBytes(message, "id"), gjson.GetBytes(message, "method").Str
	if method == "" && isResponse(message) {
		t.session.forms.take(message)
		return
	}
	if id.Type == gjson.Null {
		t.takeNotification(ctx, method, message)
		return
	}
	ctx, exchange, refusal := t.exchanges.begin(ctx, id.Raw, weight)
	if refusal != "" {
		t.refuse(message, mcp.INVALID_REQUEST, refusal)
		return
	}
	exchange.notify = t.write
	arrived := t.exchanges.heardOn(nil)
	serve := func() {
		t.exchanges.confirm(arrived)
		t.answer(ctx, t.session, message, t.write)
	}
	// The client's name must be known before a call that follows at once.
	if method == string(mcp.MethodInitialize) {
		serve()
	} else {
		t.serving.Go(serve)
	}
}

func (t *stdio) takeNotification(ctx context.Context, method string, message []byte) {
	if method == "notifications/cancelled" {
		t.exchanges.cancel(gjson.GetBytes(message, "params.requestId").Raw)
	} else if response := t.handle(ctx, t.session, message); response != nil {
		_ = t.write(response)
	}
	arrived := t.exchanges.heardOn(nil)
	t.serving.Go(func() { t.exchanges.confirm(arrived) })
}

func (t *stdio) refuse(request []byte, code int, message string) {
	_ = t.write(errorReply(request, code, message))
}

func (t *stdio) write(message any) error {
	line := append(reply.Encode(message), '\n')
	t.writing.Lock()
	defer t.writing.Unlock()
	_, err := t.out.Write(line)
	return err
}
