//go:build unix

package lab

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// runSystemScript runs system.sh on a machine that has only Git, and an apt-get that prints its arguments.
func runSystemScript(t *testing.T, userID string, needs ...string) (output string, passed bool) {
	t.Helper()
	bin := t.TempDir()
	programs := map[string]string{"id": "echo " + userID, "uname": "echo Linux", "git": "", "apt-get": `echo "ran $*"`}
	for name, body := range programs {
		if err := os.WriteFile(filepath.Join(bin, name), []byte("#!/bin/sh\n"+body+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	cmd := exec.CommandContext(t.Context(), "sh", append([]string{"system.sh"}, needs...)...)
	cmd.Env = []string{"PATH=" + bin}
	printed, err := cmd.CombinedOutput()
	return string(printed), err == nil
}

func TestSystemScriptInstallsOrAdvises(t *testing.T) {
	const root, user = "0", "1000"
	for _, c := range []struct {
		name, userID, needs string
		says                string
		installs, passes    bool
	}{
		{"nothing is missing", user, "git", "", false, true},
		{"root installs", root, "git bubblewrap pip", "recommends bubblewrap python3-pip\n", true, true},
		{"a user is told", user, "git gcc chromium", "sudo apt-get install gcc libc6-dev chromium\n", false, false},
		{"Debian's Node.js is too old", root, "node pip", "Node.js 22.19", false, false},
	} {
		output, passed := runSystemScript(t, c.userID, strings.Fields(c.needs)...)
		installed := strings.Contains(output, "ran install")
		if !strings.Contains(output, c.says) || installed != c.installs || passed != c.passes {
			t.Errorf("%s: passed is %v, after:\n%s", c.name, passed, output)
		}
	}
}
