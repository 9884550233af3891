package transport

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"
	"github.com/tidwall/gjson"
	"go.uber.org/zap"
)

func TestASilentCallShowsProgressEachMinuteIfItGaveAToken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tools := server.NewMCPServer("test", "0")
		tools.AddTool(mcp.NewTool("hold"), func(context.Context, mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			time.Sleep(150 * time.Second)
			return mcp.NewToolResultText("done"), nil
		})
		serverIn, in := io.Pipe()
		out, serverOut := io.Pipe()
		go func() {
			_ = (&Server{MCP: tools, Log: zap.NewNop(), Ledger: &ledger{}}).ServeStdio(t.Context(), serverIn, serverOut)
			_ = serverOut.Close()
		}()
		go func() {
			for id, meta := range []string{`{"progressToken":"p"}`, `{}`} {
				const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"hold","_meta":%s}}`
				fmt.Fprintf(in, call+"\n", id, meta)
			}
			time.Sleep(time.Hour)
			_ = in.Close()
		}()
		var got []string
		for lines := bufio.NewScanner(out); lines.Scan(); {
			const gist = "[params.progressToken,params.progress,result.content.0.text]"
			got = append(got, gjson.Get(lines.Text(), gist).Raw)
		}
		if want := []string{`["p",60]`, `["p",120]`, `["done"]`, `["done"]`}; !slices.Equal(got, want) {
			t.Errorf("the client got %v, want %v", got, want)
		}
	})
}
