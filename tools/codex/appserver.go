package codex

import (
	"context"
	"encoding/json"
	"fmt"
	"io"

	"github.com/tidwall/gjson"
)

type object = map[string]any

// appServer is a short-lived `codex app-server`. It loads no thread, and only reads and edits their queues.
type appServer struct {
	in     *json.Encoder
	out    *json.Decoder
	lastID int64
	// home is the CODEX_HOME that it has resolved.
	home string
}

// withAppServer starts one for as long as use runs.
func withAppServer(ctx context.Context, use func(*appServer) error) error {
	ctx, stop := context.WithTimeout(ctx, commandPatience)
	defer stop()
	cmd := command(ctx, "app-server")
	in, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	// It exits when its input ends, and is killed only if it is slow to.
	cmd.Cancel = in.Close
	if err := cmd.Start(); err != nil {
		return err
	}
	// A launcher's child could keep the pipe open after the launcher has been killed.
	context.AfterFunc(ctx, func() { _ = out.Close() })
	defer func() {
		stop()
		_ = cmd.Wait()
	}()
	server, err := shakeHands(in, out)
	if err != nil {
		return err
	}
	return use(server)
}

func shakeHands(in io.Writer, out io.Reader) (*appServer, error) {
	a := &appServer{in: json.NewEncoder(in), out: json.NewDecoder(out)}
	hello, err := a.call("initialize", object{
		"clientInfo": object{"name": "dshmcp", "version": "1"}, "capabilities": object{"experimentalApi": true},
	})
	if err != nil {
		return nil, err
	}
	a.home = hello.Get("codexHome").Str
	return a, a.in.Encode(object{"method": "initialized"})
}

func (a *appServer) call(method string, params object) (gjson.Result, error) {
	a.lastID++
	err := a.in.Encode(object{"id": a.lastID, "method": method, "params": params})
	for err == nil {
		var raw json.RawMessage
		err = a.out.Decode(&raw)
		switch message := gjson.ParseBytes(raw); {
		case message.Get("method").Exists() || message.Get("id").Int() != a.lastID:
		case message.Get("error").Exists():
			return gjson.Result{}, fmt.Errorf("codex app-server, %s: %s", method, message.Get("error.message").Str)
		default:
			return message.Get("result"), nil
		}
	}
	return gjson.Result{}, fmt.Errorf("codex app-server, %s: %w", method, err)
}
