package service

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/zap"

	"dshmcp/internal/config"
	"dshmcp/persistence"
)

func TestSpendingSplitsATaskByDayAndModel(t *testing.T) {
	cfg, err := config.Load(t.TempDir(), func(string) string { return "" })
	if err != nil {
		t.Fatal(err)
	}
	s := New(cfg, zap.NewNop())
	defer s.Close()

	midnight := time.Date(2026, 3, 2, 0, 0, 0, 0, time.Local)
	rows := []string{`{"type":"session","version":4,"id":"fork"}`}
	add := func(kind string, minutes int, data string) {
		rows = append(rows, fmt.Sprintf(`{"type":%q,"seq":%d,"time":%d,"data":%s}`, kind, len(rows)-1, midnight.Add(time.Duration(minutes)*time.Minute).UnixMilli(), data))
	}
	reply := func(minutes int, model string, input int) {
		add("assistant/message", minutes, fmt.Sprintf(`{"turn":1,"step":%d,"message":{"source":{"provider":"p","model":%q}},"usage":{"inputTokens":%d,"outputTokens":1}}`, len(rows), model, input))
	}
	reply(-9, "parent", 5000)
	add("compaction/summary", -8, `{"usage":{"inputTokens":7000,"outputTokens":0}}`)
	add("session/end-seed", -7, `{"inherited":true}`)
	reply(-1, "small", 10)
	add("request/header", 1, `{"header":{"config":{"provider":"p","model":"large"}}}`)
	reply(1, "large", 100)
	add("compaction/summary", 2, `{"usage":{"inputTokens":40,"outputTokens":2}}`)
	reply(3, "small", 20)

	log := filepath.Join(t.TempDir(), "session.v4.jsonl")
	if err := os.WriteFile(log, []byte(strings.Join(rows, "\n")+"\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, task := range []persistence.Task{{SessionID: "fork", Summary: persistence.Summary{LogPath: log}}, {SessionID: "deleted"}} {
		if err := s.Store.AddTask(t.Context(), task); err != nil {
			t.Fatal(err)
		}
	}

	for _, c := range []struct {
		by    string
		since time.Time
		want  []string
	}{
		{by: ByTask, want: []string{"fork 3 133+42"}},
		{by: ByTask, since: midnight, want: []string{"fork 2 122+42"}},
		{by: ByDay, want: []string{"2026-03-01 1 11+0", "2026-03-02 2 122+42"}},
		{by: ByModel, want: []string{"p/large 1 101+42", "p/small 2 32+0"}},
	} {
		spending, err := s.Spending(t.Context(), c.by, "", c.since)
		var got []string
		for _, group := range spending.Groups {
			got = append(got, fmt.Sprintf("%s %d %d+%d", group.Key, group.Calls, group.Total, group.Compaction))
		}
		if err != nil || !slices.Equal(got, c.want) || !slices.Equal(spending.Incomplete, []string{"deleted"}) {
			t.Errorf("by %s: got %q, incomplete %q, want %q: %v", c.by, got, spending.Incomplete, c.want, err)
		}
	}
}
