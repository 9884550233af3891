package plugin_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"dshmcp/internal/config"
	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/plugin"
)

// grantFiles are settings that dshmcp accepts, by whether they turn the grant on.
var grantFiles = map[string]bool{
	"":                                   false,
	"approvals.allow_client = true":      true,
	"[approvals]\nallow_client = 1":      true,
	"[approvals]\nallow_client = 0":      false,
	"# approvals.allow_client = true":    false,
	"approvals = {allow_client = true}":  true,
	`"approvals.allow_client" = " TRUE"`: true,
	"[approvals]\nallow_client = true\nALLOW_CLIENT = false":                                     false,
	"[approvals]\nallow_client = false\nALLOW_CLIENT = true":                                     false,
	"title_prefix = \"\"\"\napprovals.allow_client = true\n\"\"\"":                               false,
	"title_prefix = '''\n[approvals]\nallow_client = true\n'''":                                  false,
	"title_prefix = '''\n[http]\n'''\napprovals.allow_client = true":                             true,
	"http.allowed_hosts = [\n'''\napprovals.allow_client = true\n''',\n]\napprovals = {}":        false,
	"title_prefix = \"\"\"\\\"\"\"\napprovals.allow_client = true\n\"\"\"\"\"\nlog_level='warn'": false,
}

// randomSettings spells the grant in one of many ways, among settings that may look like it.
func randomSettings(random *rand.Rand) string {
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	table := pick("approvals", "Approvals", `"approvals"`, "'APPROVALS'", `"\u0061pprovals"`)
	key := pick("allow_client", "Allow_Client", `"allow_client"`, "'allow_client'", `"allow\U0000005fclient"`)
	value := pick("true", "false", "1", "0", "+1", "0x1", "0b0", "1.0", "1e0", "0.0", "'t'", `"F"`, `"\ttrue\n"`,
		"'''\ntrue'''", "\"\"\"tr\\\n   ue\"\"\"", `"\u0074rue"`, "' 0 '", `"\u0085True\u00a0"`)
	grant := fmt.Sprintf(pick(
		"%s.%s = %s", "\t%s . %s=%s # off", "[%s]\n%s = %s", "[ %s ] # [http]\n\n  %s = %s", "%s = { %s = %s }",
	), table, key, value)
	before := pick("", "# approvals.allow_client = true\n", "title_prefix = 'a # b'\n", "title_prefix = \"\\\"\\\\\"\n",
		"title_prefix = '''\napprovals.allow_client = true\n''''\n", "max_reply_bytes = 4e4\n",
		"toolsets = [ # ]\n 'files',\n \"shell\", ]\n", "title_prefix = \"\"\"\n[approvals]\"\"\"\n")
	after := pick("", "\n", "\n[http]\nport = 9_000\n", "\n[session]\nmodel = 'allow_client = true' # 任务")
	return strings.ReplaceAll(before+grant+after, "\n", pick("\n", "\r\n"))
}

func savedAs(t *testing.T, random *rand.Rand, text string) string {
	t.Helper()
	switch form := random.IntN(6); form {
	case 0:
		return "\ufeff" + text
	case 1, 2:
		saved, err := unicode.UTF16(form == 1, unicode.UseBOM).NewEncoder().String(text)
		if err != nil {
			t.Fatal(err)
		}
		return saved
	}
	return text
}

func TestGrantMeansTheSameToGoAndThePlugin(t *testing.T) {
	var texts, files []string
	var want []bool
	root, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	add := func(text string) bool {
		home := filepath.Join(root, fmt.Sprint(len(files)))
		file := filepath.Join(home, "dshmcp", "config.toml")
		must(t, os.MkdirAll(filepath.Dir(file), 0o700))
		must(t, os.WriteFile(file, []byte(savedAs(t, random, text)), 0o600))
		settings, err := config.Load(home, func(string) string { return "" })
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		texts, files, want = append(texts, text), append(files, file), append(want, settings.AllowClient)
		return settings.AllowClient
	}
	for text, on := range grantFiles {
		if add(text) != on {
			t.Errorf("dshmcp reads %q as %t", text, !on)
		}
	}
	for range 400 {
		add(randomSettings(random))
	}
	grants := startModule(t, `import { allowsClient as answer } from './grants.mjs'`)
	for i, file := range files {
		var got bool
		must(t, grants.Call(file, &got))
		if got != want[i] {
			t.Errorf("the plugin reads %q as %t, and dshmcp as %t", texts[i], got, want[i])
		}
	}
}

func startModule(t testing.TB, script string) *lab.Module {
	t.Helper()
	module, err := lab.StartModule(t.Context(), t.TempDir(), plugin.Files(), script)
	must(t, err)
	t.Cleanup(func() { must(t, module.Close()) })
	return module
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
