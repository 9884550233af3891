// Package codex asks the Codex that started this process, by its own commands, what MCP cannot say:
// how large a reply may be, and how to start a turn in an idle thread.
package codex

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// commandPatience bounds a command, which takes under a second on an idle machine.
	commandPatience = 30 * time.Second
	// UnknownModelRoom is what Codex passes on whole to a model that it does not know.
	UnknownModelRoom = 10_000
)

// Turn is what Codex says of the turn that makes a call. It is zero for any other client.
type Turn struct {
	Thread, Model string
	// Ancestors are the threads above a subagent's: its parent, and the user's own.
	Ancestors []string
	// source is who started the thread, and trigger what started the turn.
	source, trigger string
}

// TurnOf reads a call's _meta.
func TurnOf(meta gjson.Result) Turn {
	about := meta.Get("x-codex-turn-metadata")
	if !about.IsObject() {
		return Turn{}
	}
	turn := Turn{
		Thread: meta.Get("threadId").Str, Model: about.Get("model").Str,
		source: about.Get("thread_source").Str, trigger: about.Get("turn_trigger").Str,
	}
	if turn.source == "subagent" {
		for _, ancestor := range []string{about.Get("parent_thread_id").Str, meta.Get("sessionId").Str} {
			if ancestor != "" && ancestor != turn.Thread {
				turn.Ancestors = append(turn.Ancestors, ancestor)
			}
		}
	}
	return turn
}

// Client is the Codex of one server process. Its zero value is ready, and runs nothing until it is asked.
type Client struct {
	readCatalog sync.Once
	models      map[string]bool
	// reachable holds the id of each thread whose queue has been found.
	reachable sync.Map
	// threadStartedAt is when a thread last joined this process.
	threadStartedAt atomic.Pointer[time.Time]
}

// Knows reports whether a model is in Codex's catalog. Where Codex cannot be asked, none is.
func (c *Client) Knows(model string) bool {
	c.readCatalog.Do(func() {
		// Without --bundled, Codex would go to the network.
		catalog, _ := run(context.Background(), "debug", "models", "--bundled")
		c.models = map[string]bool{}
		for _, slug := range gjson.Get(catalog, "models.#.slug").Array() {
			c.models[slug.Str] = true
		}
	})
	return c.models[model]
}

// program finds Codex. It need not be on the PATH of its own servers, and another version may be.
func program() string {
	// Codex puts a folder of its package on the PATH.
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if filepath.Base(dir) == "codex-path" {
			if found, err := exec.LookPath(filepath.Join(dir, "..", "bin", "codex")); err == nil {
				return found
			}
		}
	}
	return "codex"
}

func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, program(), args...)
	cmd.WaitDelay = time.Second
	return cmd
}

// run returns a command's stdout.
func run(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, commandPatience)
	defer cancel()
	var stderr bytes.Buffer
	cmd := command(ctx, args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("codex %s: %w: %s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return string(stdout), nil
}
