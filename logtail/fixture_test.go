package logtail

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/klauspost/compress/zstd"
)

var encoder = sync.OnceValue(func() *zstd.Encoder {
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1))
	return encoder
})

// encoding is one of the two ways in which DSH stores a batch of rows.
type encoding struct {
	suffix string
	encode func(rows string) []byte
}

var (
	plain      = encoding{".jsonl", func(rows string) []byte { return []byte(rows) }}
	compressed = encoding{".jsonl.zstd", func(rows string) []byte { return encoder().EncodeAll([]byte(rows), nil) }}
)

func eachEncoding(t *testing.T, test func(*testing.T, encoding)) {
	t.Helper()
	t.Run("plain", func(t *testing.T) { test(t, plain) })
	t.Run("compressed", func(t *testing.T) { test(t, compressed) })
}

// join encodes each batch on its own.
func (e encoding) join(batches ...string) (log []byte) {
	for _, batch := range batches {
		log = append(log, e.encode(batch)...)
	}
	return log
}

func (e encoding) file(t *testing.T, batches ...string) string {
	t.Helper()
	return write(t, filepath.Join(t.TempDir(), "session"+e.suffix), e.join(batches...))
}

func write(t *testing.T, path string, data []byte) string {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	must(t, os.WriteFile(path, data, 0o600))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fixture returns the lines of a file in testdata.
func fixture(t testing.TB, name string) []string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	must(t, err)
	return strings.SplitAfter(strings.TrimSpace(string(data))+"\n", "\n")[:strings.Count(strings.TrimSpace(string(data)), "\n")+1]
}

func header(version int, extra string) string {
	return fmt.Sprintf(`{"type":"session","version":%d,"id":"s","createdAt":1%s}`+"\n", version, extra)
}

// rows numbers events from a seq. Each is a type, a space, and the row's data with any fields after it.
func rows(seq int, events ...string) (text string) {
	for i, event := range events {
		kind, data, _ := strings.Cut(event, " ")
		text += fmt.Sprintf(`{"type":%q,"seq":%d,"time":%d,"data":%s}`+"\n", kind, seq+i, seq+i+1, data)
	}
	return text
}

func title(seq int, text string) string {
	return rows(seq, fmt.Sprintf(`session/title {"title":%q}`, text))
}

func scan(t *testing.T, path string, detail Detail) (events []Event) {
	t.Helper()
	_, err := Scan(path, detail, func(event Event) { events = append(events, event) })
	must(t, err)
	return events
}

func describe(events []Event) (text string) {
	for _, event := range events {
		data, _ := json.Marshal(event.Data)
		text += fmt.Sprintf("%s %s\n", strings.TrimPrefix(fmt.Sprintf("%T", event.Data), "logtail."), data)
	}
	return text
}

func expectTitles(t *testing.T, batch Batch, want string) {
	t.Helper()
	var got []string
	for _, event := range batch.Events {
		got = append(got, fmt.Sprint(event.Data))
	}
	if strings.Join(got, " ") != want {
		t.Fatalf("read %q, want %q", got, want)
	}
}
