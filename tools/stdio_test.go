package tools

import (
	"context"
	"io"
	"strings"
	"testing"

	"dshmcp/tools/transport"

	"github.com/mark3labs/mcp-go/mcp"
)

func TestOpenWaitsStarveNothing(t *testing.T) {
	const waits = 500
	s := newTestServer(t)
	h, c := addHolder(s), pipeTo(t, s)
	for id := range waits {
		c.send(toolCall(id, "hold"))
	}
	for range waits {
		<-h.entered
	}
	c.send(toolCall("other", "dsh_list_sessions"))
	if reply := c.receive(); reply.Get("id").Str != "other" || !strings.Contains(reply.Get("result.content.0.text").Str, `"count":0`) {
		t.Fatalf("the other call got %s", reply.Raw)
	}
	close(h.release)
	answered := map[int64]bool{}
	for range waits {
		answered[c.receive().Get("id").Int()] = true
	}
	if len(answered) != waits {
		t.Errorf("%d waits were answered", len(answered))
	}
}

func TestCancellationRightBehindItsCallIsNotLost(t *testing.T) {
	s := newTestServer(t)
	h, c := addHolder(s), pipeTo(t, s)
	for id := range 100 {
		c.send(toolCall(id, "hold") + "\n" + cancellation(id))
		if !<-h.ended {
			t.Fatal("the call did not know that its client withdrew it")
		}
	}
	must(t, c.in.Close())
	if rest, _ := io.ReadAll(c.out); len(rest) > 0 {
		t.Errorf("a cancelled call was answered: %s", rest)
	}
}

func TestEndOfInputAbandonsWaitsWithoutWithdrawingThem(t *testing.T) {
	s := newTestServer(t)
	h, c := addHolder(s), pipeTo(t, s)
	c.send(toolCall(1, "hold"))
	<-h.entered
	must(t, c.in.Close())
	if <-h.ended {
		t.Error("the call counts as withdrawn")
	}
}

// badMessages are refused on either transport with a JSON-RPC code.
var badMessages = map[string]int{
	"not json":                                       mcp.PARSE_ERROR,
	`{"jsonrpc":"2.0","id":1,`:                       mcp.PARSE_ERROR,
	"[" + request(1, "ping", nil) + "]":              mcp.INVALID_REQUEST,
	strings.Repeat(`{"a":`, 1000):                    mcp.INVALID_REQUEST,
	`{"a":[` + strings.Repeat("0,", 250_000) + "0]}": mcp.INVALID_REQUEST,
	request(1, "no/such/method", nil):                mcp.METHOD_NOT_FOUND,
	toolCall(1, "no_such_tool"):                      mcp.INVALID_PARAMS,
	`{"jsonrpc":"1.0","id":1,"method":"ping"}`:       mcp.INVALID_REQUEST,
}

func TestBadLinesLeaveTheServerServing(t *testing.T) {
	s := newTestServer(t)
	h, c := addHolder(s), pipeTo(t, s)
	addTool(s, "crash", "Panic.", reads, func(context.Context, *call, struct{}) (any, error) { panic("on purpose") })
	for line, code := range badMessages {
		c.send(line)
		if reply := c.receive(); reply.Get("error.code").Int() != int64(code) {
			t.Errorf("%.40s got %s", line, reply.Raw)
		}
	}
	c.send(`{"id":"long","a":"` + strings.Repeat("a", transport.MaxRequestBytes))
	if reply := c.receive(); reply.Get("id").Str != "long" || reply.Get("error.message").Str != "the request is over the limit of 64 MiB" {
		t.Errorf("a long line got %s", reply.Raw)
	}
	c.send(toolCall(2, "crash"))
	if reply := c.receive(); !reply.Get("result.isError").Bool() {
		t.Errorf("a panic gave %s", reply.Raw)
	}
	c.send("\ufeff" + initialize(3) + "\r\n\r\n" + toolCall(4, "hold") + "\n" + toolCall(4, "hold"))
	c.receive()
	if reply := c.receive(); reply.Get("error.message").Str != transport.IDInUse {
		t.Errorf("a repeated id got %s", reply.Raw)
	}
	close(h.release)
	if caller := c.receive().Get("result.content.0.text").Str; !strings.Contains(caller, "tester") {
		t.Errorf("the caller is %s", caller)
	}
}
