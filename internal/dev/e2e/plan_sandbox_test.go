//go:build linux

package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dshmcp/internal/dev/lab"
)

// DSH lets commands write to the temp folder, so the home and the projects are kept outside it.
// This DSH gives its agents full access, and cuts their commands to a second in place of ten minutes.
func TestChecksAreConfinedAndBounded(t *testing.T) {
	w := bare(t).needs02()
	w.Home = w.outsideTemp()
	w.Env = []string{"DSH_PERMISSION_MODE=danger-full-access"}
	w.must(w.AddPatch(args{"id": "bash-sandbox", "config": args{"timeoutMs": 1000, "maxTimeoutMs": 1000}}))
	w.configure("max_checks = 2\n")
	w.boot()
	t.Cleanup(w.Kill) // before its home is removed
	inTurn(w, checksWriteNowhereElse, checksAreBounded, npmAndGoWorkAsWritten)
	w.supervisorGone()
}

func checksWriteNowhereElse(w *world) {
	w.dir = w.outsideTemp()
	w.repository()
	c := w.serve()
	targets := []string{filepath.Join(w.dir, "escaped"), filepath.Join(w.dir, ".git", "escaped"), w.state("escaped")}
	escape := fmt.Sprintf("touch %s %s %s", targets[0], targets[1], targets[2])
	free := filepath.Join(w.outsideTemp(), "by-the-agent")
	receipt := c.plan(args{"repairs": 0, "setup": escape + "; true", "check": escape + "; touch inside"},
		planTask("confined", "escapes", args{"check": escape}, lab.Bash("touch "+free)))
	ended := c.ended(receipt).is("check.passed", true, "problems.0.reason", "its check failed with exit code 1")
	contains(w.t, ended.str("problems.0.tail"), "Read-only file system")
	for _, target := range targets {
		if _, err := os.Stat(target); err == nil {
			w.t.Errorf("a command wrote %s", target)
		}
	}
	if _, err := os.Stat(free); err != nil {
		w.t.Errorf("DSH's default mode was not full access, so this shows less than it should: %v", err)
	}
}

func checksAreBounded(w *world) {
	w.dir = w.outsideTemp()
	c := w.serve("DSHMCP_CHECK_TIMEOUT_MS=5000")
	child := fmt.Sprintf("sleep 86400.%d", os.Getpid())
	receipt := c.plan(args{"repairs": 0, "env": args{"WORD": "a $b"}},
		planTask("bounded", "hangs", args{"check": "echo waiting; " + child}),
		planTask("bounded", "floods", args{"check": "yes"}),
		planTask("bounded", "leaves", args{"check": "setsid " + child + " & " + child + " & true"}),
		planTask("bounded", "slow", args{"check": `sleep 2; test "$WORD" = 'a $b'`}),
	)
	ended := c.ended(receipt).is("counts", `{"completed":2,"failed":2}`, "problems.#.name", `["hangs","floods"]`,
		"problems.0.reason", "its check was stopped after 5s (check_timeout_ms)", "problems.0.tail", "waiting")
	contains(w.t, ended.str("problems.1.reason"), "was stopped")
	if len(ended.Text) > 2500 {
		w.t.Errorf("the reply is %d bytes", len(ended.Text))
	}
	w.until("no child of a check is left", func() bool {
		commandLines, _ := filepath.Glob("/proc/[0-9]*/cmdline")
		return !slices.ContainsFunc(commandLines, func(path string) bool {
			line, _ := os.ReadFile(path)
			return bytes.Contains(bytes.ReplaceAll(line, []byte{0}, []byte{' '}), []byte(child))
		})
	})
}

func npmAndGoWorkAsWritten(w *world) {
	w.dir = w.outsideTemp()
	// A dependency that is a tarball goes through npm's cache, and needs no network.
	w.write(filepath.Join(w.dir, "package", "package.json"), `{"name":"six","version":"1.0.0"}`)
	w.write(filepath.Join(w.dir, "package", "index.js"), "module.exports = 6\n")
	w.shell("tar czf six.tgz package && rm -r package")
	w.commit(map[string]string{
		".gitignore":   "node_modules\n",
		".npmrc":       "audit=false\nfund=false\nupdate-notifier=false\n",
		"package.json": `{"name":"p","dependencies":{"six":"file:six.tgz"}}`,
		"package-lock.json": `{"name":"p","lockfileVersion":3,"packages":{` +
			`"":{"name":"p","dependencies":{"six":"file:six.tgz"}},` +
			`"node_modules/six":{"version":"1.0.0","resolved":"file:six.tgz"}}}`,
		"go.mod": "module p\n\ngo 1.21\n",
		"p.go":   "package p\n",
	})
	c := w.serve()
	receipt := c.plan(args{"repairs": 0, "setup": "npm ci", "check": `node -e 'require("six")' && go test ./...`},
		planTask("tools", "t", args{"check": `node -e 'require("six")'`}, lab.Bash("echo 'const Six = 6' >> p.go")))
	c.ended(receipt).is("status", "completed", "check.runs", 2, "changes.files.#.path", `["p.go"]`)
}

func TestPlanWaitsForASandbox(t *testing.T) {
	w := bare(t).needs02()
	bin := t.TempDir()
	w.must(os.WriteFile(filepath.Join(bin, "bwrap"), []byte("#!/bin/sh\nexit 1\n"), 0o700))
	w.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH")}
	w.boot()
	w.repository()
	c := w.serve()
	receipt := c.plan(args{"check": "true"}, planTask("sandboxless", "t", nil))
	contains(t, c.planUntil(receipt, "waiting").is("counts", `{"queued":1}`).str("reason"), "no working sandbox")

	w.Kill()
	w.Env = nil
	w.restart()
	w.until("the plan has gone on", func() bool {
		return c.call("dsh_poll", args{"sessionId": receipt.planID()}).str("status") == "completed"
	})
	w.supervisorGone()
}

// Bubblewrap gives each command an empty /tmp, where this checkout lies.
func TestACheckoutInTheTempFolderHasItsLinksAndGit(t *testing.T) {
	w := shared(t).needs02()
	w.dir = w.folderIn("/tmp")
	w.commit(map[string]string{".gitignore": "deps/\n", "deps/six": "6\n"})
	c := w.serve()
	linked := args{"link": []string{"deps"}, "check": "cat deps/six && git diff --exit-code"}
	c.ended(c.plan(linked, planTask("hidden", "linked", nil))).is("status", "completed")
}
