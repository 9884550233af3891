package main

import (
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
)

// flakeScript asks whether this run is to fail, and then holds a port that every check wants.
const flakeScript = `const { createServer, get } = require('node:http')
const [question, port] = process.argv.slice(2)
get(question, ({ statusCode }) => {
  if (statusCode !== 200) throw new Error('a flaky failure')
  createServer().listen(port, '127.0.0.1', () => setTimeout(process.exit, 200))
})
`

// flakes makes checks fail for no fault of their files. It is a server because a sandboxed check can keep no state.
// Only the first run on a set of files may be told to fail, so a run that is repeated alone always passes.
type flakes struct {
	server *httptest.Server
	port   int
	isOff  bool

	mu     sync.Mutex
	random *rand.Rand
	seen   map[string]bool
	failed func()
}

func startFlakes(random *rand.Rand, failed func()) (*flakes, error) {
	f := &flakes{random: random, seen: map[string]bool{}, failed: failed}
	f.server = httptest.NewServer(f)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		f.server.Close()
		return nil, err
	}
	f.port = listener.Addr().(*net.TCPAddr).Port
	return f, listener.Close()
}

func (f *flakes) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	files := r.URL.Path
	if !f.seen[files] && f.random.IntN(4) == 0 {
		f.failed()
		w.WriteHeader(http.StatusInternalServerError)
	}
	f.seen[files] = true
}

// around makes a command into a check that is flaky, shares a port and writes a file.
func (f *flakes) around(command string) string {
	if f.isOff {
		return fmt.Sprintf("date > %s && %s", checkLog, command)
	}
	const checksum = `$(grep -r '' notes old out packages shared tests 2>/dev/null | sort | cksum | tr ' ' -)`
	return fmt.Sprintf("date > %s && node flake.cjs %s/%s %d && %s", checkLog, f.server.URL, checksum, f.port, command)
}
