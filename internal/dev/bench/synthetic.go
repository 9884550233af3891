package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"
	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

const (
	openTurn = `{"type":"agent/inbox/spliced","seq":0,"time":1,"data":{"target":"next-turn","start":0,"inserted":[{"id":"m","source":{"kind":"user","rpcId":"req-%s"}}]}}
{"type":"turn/start","seq":1,"time":1,"data":{"turn":1}}
{"type":"agent/inbox/spliced","seq":2,"time":1,"data":{"target":"next-turn","start":0,"removedCount":1,"inserted":[]}}
`
	openTurnSeq = 2
	closeTurn   = `{"type":"assistant/message","seq":%d,"time":2,"data":{"turn":1,"step":1,"message":{"content":[{"type":"text","text":"` + answer + `"}]},"usage":{"inputTokens":9,"outputTokens":1}}}
{"type":"turn/end","seq":%d,"time":2,"data":{"turn":1,"reason":{"kind":"completed"}}}
`
)

// synthetic is a DSH home written by the benchmark, for sizes that a real DSH
// cannot reach here. Its host says that every task is running, and never hints at an ending.
type synthetic struct {
	home, binary string
	store        *persistence.Store
	encoder      *zstd.Encoder
	host         *httptest.Server
	// attached and streams count what servers have asked of the host.
	attached, streams atomic.Int64
}

func (b *bench) newSynthetic() (s *synthetic, err error) {
	s = &synthetic{binary: b.binary}
	if s.home, err = os.MkdirTemp("", "dshmcp-bench-"); err != nil {
		return nil, err
	}
	s.store = persistence.New(filepath.Join(s.home, "dshmcp"))
	s.encoder, _ = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	s.host = httptest.NewServer(http.HandlerFunc(s.serveHost))
	hosts := filepath.Join(s.home, "dshmcp", "hosts")
	connection := fmt.Sprintf(`{"instance":"synthetic","port":%s,"token":"synthetic"}`, s.host.URL[strings.LastIndex(s.host.URL, ":")+1:])
	if err = errors.Join(os.MkdirAll(hosts, 0o700), os.WriteFile(filepath.Join(hosts, "synthetic.json"), []byte(connection), 0o600)); err != nil {
		s.close()
	}
	return s, err
}

func (s *synthetic) close() {
	s.host.CloseClientConnections()
	s.host.Close()
	_ = s.store.Close()
	_ = os.RemoveAll(s.home)
}

func (s *synthetic) serveHost(response http.ResponseWriter, request *http.Request) {
	response.Header().Set("Dshmcp-Instance", "synthetic")
	params, _ := io.ReadAll(request.Body)
	value := args{"protocol": bridge.ProtocolVersion, "instance": "synthetic"}
	switch request.URL.Path {
	case "/attach":
		value = args{"live": args{
			"sessionId": gjson.GetBytes(params, "sessionId").Str, "instance": "synthetic", "revision": s.attached.Add(1),
			"loaded": gjson.GetBytes(params, "load").Bool(), "running": true, "seq": openTurnSeq,
		}}
	case "/watch":
		s.streams.Add(1)
		defer s.streams.Add(-1)
		for {
			_, _ = io.WriteString(response, "{}\n")
			_ = http.NewResponseController(response).Flush()
			select {
			case <-time.After(5 * time.Second):
			case <-request.Context().Done():
				return
			}
		}
	}
	_ = json.NewEncoder(response).Encode(args{"value": value})
}

func (s *synthetic) command(arguments ...string) lab.Server {
	return lab.Server{Path: s.binary, Args: arguments, Env: []string{"DSH_HOME=" + s.home}, Dir: s.home}
}

func (s *synthetic) logPath(id string) string {
	return filepath.Join(s.home, "sessions", "--project--", id, "session.v4.jsonl.zstd")
}

// addTasks stores tasks whose turn is open, and returns their ids.
func (s *synthetic) addTasks(ctx context.Context, count int) (ids []string, err error) {
	for i := range count {
		id := fmt.Sprintf("session-%08x-synthetic", uint32(i)*2654435761)
		task := persistence.Task{SessionID: id, Name: fmt.Sprint("task ", i), Workspace: "/project", Origin: persistence.Created, CreatedAt: time.Now().UnixMilli()}
		request, err := s.store.BeginAttempt(ctx, "writer", task, persistence.Request{ID: "req-" + id})
		if err := errors.Join(err, s.store.ConfirmSent(ctx, request, s.logPath(id)), os.MkdirAll(filepath.Dir(s.logPath(id)), 0o700),
			s.append(id, fmt.Sprintf(`{"type":"session","version":4,"id":%q}`+"\n", id), fmt.Sprintf(openTurn, id))); err != nil {
			return nil, err
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// append writes a frame for each batch of rows.
func (s *synthetic) append(id string, batches ...string) error {
	var frames []byte
	for _, rows := range batches {
		frames = s.encoder.EncodeAll([]byte(rows), frames)
	}
	log, err := os.OpenFile(s.logPath(id), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = log.Write(frames)
	return errors.Join(err, log.Close())
}

func (s *synthetic) complete(id string, seq int) error {
	return s.append(id, fmt.Sprintf(closeTurn, seq, seq+1))
}

func pollAnswer(ctx context.Context, server *lab.MCP, id string) error {
	result, err := server.Ask(ctx, "dsh_poll", args{"sessionId": id})
	if err == nil && result.Get("output").Str != answer {
		err = fmt.Errorf("a poll gave %s", result.Text)
	}
	return err
}
