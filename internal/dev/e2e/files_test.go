package e2e

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/gofrs/flock"
)

func hashOf(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func filesAreReadAndSwapped(w *world, c *client) {
	c.call("workspace_create", args{"path": w.dir})
	path, text := filepath.Join(w.dir, "deep", "a.txt"), "aé€😀z"
	c.refused("file_write", args{"path": path, "content": text, "createDirectories": false}, "parent directory")
	c.call("file_write", args{"path": "deep/a.txt", "cwd": w.dir, "content": text}).is("operation", "create", "path", path, "sha256", hashOf(text))
	for size := 1; size <= len(text); size++ {
		joined := ""
		for offset, more := int64(0), true; more; {
			page := c.call("file_read", args{"path": path, "offset": offset, "maxBytes": size}).is("size", len(text))
			joined, offset, more = joined+page.str("text"), page.Get("nextOffset").Int(), page.Get("truncated").Bool()
		}
		if joined != text {
			w.t.Errorf("pages of %d bytes join to %q", size, joined)
		}
	}
	c.call("file_read", args{"path": path, "offset": 99}).is("text", "", "truncated", false)
	c.call("file_read", args{"path": path, "maxBytes": 1, "sha256": true}).is("text", "a", "nextOffset", 1, "sha256", hashOf(text))
	c.refused("file_read", args{"path": w.dir}, "file_list")
	c.refused("file_read", args{"path": path + "x"}, "does not exist")
	small := w.serveToolsets("files", "DSHMCP_LIMITS_MAX_READ_BYTES=3")
	small.call("file_read", args{"path": path, "maxBytes": 100}).is("text", "aé", "truncated", true)
	small.refused("file_read", args{"path": path, "sha256": true}, "limits.max_read_bytes")
	contains(w.t, small.call("file_list", args{"path": filepath.Dir(path), "sha256": true}).str("entries.0.sha256Unavailable"), "limits.max_read_bytes")

	saved := "\ufeffone\r\ntwo\r\ntwo\r\n"
	c.refused("file_write", args{"path": path, "content": saved, "expectedSha256": hashOf("stale")}, hashOf(text))
	c.call("file_write", args{"path": path, "content": saved, "expectedSha256": strings.ToUpper(hashOf(text))}).is("operation", "update")
	c.refused("file_edit", args{"path": path, "oldText": "two", "newText": "2"}, "2 times")
	c.refused("file_edit", args{"path": path, "oldText": "three", "newText": "3"}, "not found")
	c.refused("file_edit", args{"path": path, "oldText": "one", "newText": "1", "expectedSha256": hashOf(text)}, "has changed")
	c.call("file_edit", args{"path": path, "oldText": "one\ntwo", "newText": "$1\ntwo", "expectedSha256": hashOf(saved)}).is("replacements", 1)
	edited := c.call("file_edit", args{"path": path, "oldText": "two", "newText": "", "replaceAll": true}).is("replacements", 2)
	if got := string(w.read(path)); got != "\ufeff$1\r\n\r\n\r\n" || edited.str("sha256") != hashOf(got) {
		w.t.Errorf("the file holds %q after %s", got, edited.Text)
	}
	c.call("file_write", args{"path": path, "content": ""}).is("sha256", hashOf(""))

	// Of many writers that all read one version, one wins.
	var writers []func() reply
	for i := range 8 {
		writers = append(writers, c.later("file_write", args{"path": path, "content": fmt.Sprint(i), "expectedSha256": hashOf("")}))
	}
	winners := 0
	for _, writer := range writers {
		if !writer().IsError {
			winners++
		}
	}
	if winners != 1 {
		w.t.Errorf("%d writers won", winners)
	}

	picture := w.picture("chart.txt")
	shown, err := c.Request(w.ctx, "tools/call", args{"name": "file_read_image", "arguments": args{"path": picture}})
	w.must(err)
	if shown.Get("content.1.mimeType").Str != "image/png" || shown.Get("content.1.data").Str != base64.StdEncoding.EncodeToString(w.read(picture)) {
		w.t.Errorf("the image came as %s", shown.Raw)
	}
	c.refused("file_read_image", args{"path": path}, "not an image")
	c.refused("file_edit", args{"path": picture, "oldText": "PNG", "newText": "GIF"}, "not UTF-8")
	w.must(os.Truncate(picture, 8<<20+1))
	c.refused("file_read_image", args{"path": picture}, "8388608")
}

func directoriesAreWalked(w *world, c *client) {
	w.write(filepath.Join(w.dir, "b", "c", "deep.txt"), "deep")
	w.write(filepath.Join(w.dir, "a.txt"), "")
	w.must(os.Symlink(w.dir, filepath.Join(w.dir, "b", "loop")))
	c.call("file_list", args{"path": w.dir}).is("path", w.dir, "entries.#.name", `["a.txt","b"]`, "entries.0.size", 0, "entries.1.type", "directory", "entries.0.path", nil)
	c.call("file_list", args{"path": w.dir, "recursive": true, "sha256": true}).is(
		"entries.#.path", `["a.txt","b","b/c","b/c/deep.txt","b/loop"]`, "entries.3.depth", 3, "entries.3.sha256", hashOf("deep"), "truncated", nil)
	c.call("file_list", args{"path": w.dir, "recursive": true, "maxDepth": 2}).is("entries.#", 4)
	c.refused("file_list", args{"path": filepath.Join(w.dir, "a.txt")}, "not a directory")
	for i := range 2000 {
		w.write(filepath.Join(w.dir, "many", fmt.Sprint(i)), "")
	}
	c.call("file_list", args{"path": w.dir, "recursive": true}).is("entries.#", 2000, "truncated", true)
}

// outsideTemp makes a directory that DSH's sandbox does not allow writes in by default.
func (w *world) outsideTemp() string {
	cache, err := os.UserCacheDir()
	w.must(err)
	return w.folderIn(cache)
}

// folderIn makes a folder that is removed when the test ends.
func (w *world) folderIn(parent string) string {
	dir, err := os.MkdirTemp(parent, "dshmcp-sandbox-")
	w.must(err)
	w.t.Cleanup(func() { _, _ = os.RemoveAll(dir), os.RemoveAll(dir+".dshmcp") })
	return dir
}

func sandboxHoldsForFilesAndShell(w *world, c *client) {
	outside := w.outsideTemp()
	project, escaped := filepath.Join(outside, "project"), filepath.Join(outside, "escaped")
	c.refused("file_write", args{"path": filepath.Join(project, "a.txt"), "content": "x"}, "denied", "registered workspace")
	c.call("workspace_create", args{"path": project})
	c.call("file_write", args{"path": filepath.Join(project, "a.txt"), "content": "x"})
	c.call("shell_run", args{"command": "touch b.txt", "cwd": project}).is("exitCode", 0)

	w.must(os.Symlink(outside, filepath.Join(project, "link")))
	c.refused("file_write", args{"path": "../escaped", "cwd": project, "content": "x"}, "denied")
	c.refused("file_write", args{"path": "link/escaped", "cwd": project, "content": "x"}, "denied")
	c.call("shell_run", args{"command": "touch ../escaped", "cwd": project}).is("exitCode", 1, "sandboxDenied", true)
	session := c.call("session_create", args{"cwd": project})
	c.refused("dsh_tool_call", session.session("name", "write", "args", args{"file_path": escaped, "content": "x"}), "denied")
	if _, err := os.Stat(escaped); err == nil {
		w.t.Error("a write left the sandbox")
	}
}

func commandsRunAndTimeOut(w *world, c *client) {
	c.call("shell_run", args{"command": "pwd; echo oops >&2; exit 3", "cwd": w.dir}).is(
		"exitCode", 3, "signal", "", "stdout", w.dir+"\n", "stderr", "oops\n", "timedOut", false, "stdoutTruncated", false)
	c.call("shell_run", args{"command": "sleep 600", "timeoutMs": 200}).is("timedOut", true, "exitCode", "")
	c.call("shell_run", args{"command": "seq 100000"}).is("stdoutTruncated", true)
	c.refused("shell_run", args{"command": "true", "cwd": filepath.Join(w.dir, "absent")}, "does not exist")

	// Cancelling the call ends the command.
	ctx, cancel := context.WithCancel(w.ctx)
	defer cancel()
	go func() {
		_, _ = c.Call(ctx, "shell_run", args{"command": holdsALock, "cwd": w.dir})
	}()
	w.untilFile("started")
	cancel()
	w.untilUnlocked()
}

// holdsALock shows that it lives by a lock, since the sandbox may kill it without running a trap.
const holdsALock = "flock held sh -c 'touch started; sleep 600'"

func (w *world) untilUnlocked() {
	w.t.Helper()
	lock := flock.New(filepath.Join(w.dir, "held"))
	defer lock.Close()
	w.until("the command has ended", func() bool {
		free, _ := lock.TryLock()
		return free
	})
}

func (w *world) untilFile(name string) {
	w.t.Helper()
	w.until(name+" exists", func() bool {
		_, err := os.Stat(filepath.Join(w.dir, name))
		return err == nil
	})
}

func TestUnloadingThePluginEndsItsJobs(t *testing.T) {
	w := private(t, "")
	w.serveToolsets("shell").call("shell_start", args{"command": holdsALock, "cwd": w.dir})
	w.untilFile("started")
	w.cli("setup", "--client", "none", "--remove")
	w.untilUnlocked()
}

func (c *client) jobEnded(job reply) {
	c.w.t.Helper()
	c.w.until("the job has ended", func() bool {
		return c.call("shell_list", args{"running": false}).Get(`jobs.#(jobId=="` + job.str("jobId") + `")`).Exists()
	})
}

func jobsOutliveTheirServer(w *world, c *client) {
	first := w.serveToolsets("shell")
	job := first.call("shell_start", args{"command": "until [ -e go ]; do sleep 0.05; done; printf 'é€done'", "cwd": w.dir}).is("status", "running", "exitCode", "")
	first.hangUp()
	output := func(job reply, pairs ...any) reply {
		arguments := job.session(append(pairs, "jobId", job.str("jobId"))...)
		delete(arguments, "sessionId")
		return c.call("shell_output", arguments)
	}
	output(job).is("done", false, "output", "")
	w.write(filepath.Join(w.dir, "go"), "")
	c.jobEnded(job)
	output(job, "maxBytes", 3).is("done", true, "status", "completed", "exitCode", 0, "output", "é€", "pendingBytes", 4)
	output(job).is("output", "done", "pendingBytes", 0, "truncated", false)
	output(job).is("output", "")
	c.call("shell_kill", args{"jobId": job.str("jobId")}).is("killed", false, "status", "completed")
	c.refused("shell_output", args{"jobId": "absent"}, "shell_list")

	loud, watched := c.call("shell_start", args{"command": "seq 100000"}), c.call("shell_start", args{"command": "sleep 600", "timeoutMs": 100})
	c.jobEnded(loud)
	c.jobEnded(watched)
	contains(w.t, string(w.read(output(loud).is("truncated", true, "lossy", true).str("stdoutSpillPath"))), "1\n2\n3\n")
	output(watched).is("status", "killed")

	for range 16 {
		job = c.call("shell_start", args{"command": "sleep 600"})
	}
	c.refused("shell_start", args{"command": "true"}, "16 jobs")
	for _, running := range c.call("shell_list", nil).is("jobs.#", 16, "jobs.0.jobId", job.str("jobId")).Get("jobs.#.jobId").Array() {
		c.call("shell_kill", args{"jobId": running.Str, "waitMs": 30000}).is("killed", true, "status", "killed")
	}
}

func TestReadOnlyDSHAllowsNoWrite(t *testing.T) {
	w := bare(t)
	patch, err := w.WritePatch(args{"id": "sandbox-policy", "config": args{"mode": "read-only"}})
	w.must(err)
	w.Patches = []string{patch}
	w.must(installAndStart(w.ctx, w.DSH))
	c := w.serveToolsets("all")
	c.refused("workspace_create", args{"path": filepath.Join(w.dir, "new")}, "read-only")
	c.call("workspace_create", args{"path": w.dir})
	c.refused("file_write", args{"path": filepath.Join(w.dir, "a.txt"), "content": "x"}, "read-only")
	c.call("shell_run", args{"command": "touch a.txt", "cwd": w.dir}).is("exitCode", 1)
	c.call("file_list", args{"path": w.dir}).is("entries", "[]")
}
