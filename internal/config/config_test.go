package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func load(t *testing.T, file string, env map[string]string) (*Config, error) {
	t.Helper()
	home := t.TempDir()
	if err := os.Mkdir(filepath.Join(home, "dshmcp"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(home, "dshmcp", "config.toml"), []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(home+"/", func(name string) string { return env[name] })
}

func TestFileAsEditorsSaveIt(t *testing.T) {
	const clean = "title_prefix = \"任务：\"\ntoolsets = [\"files\", \"agentTools\"]\n[http]\nport = 9000\n[approvals]\nallow_client = true\n"
	want, err := load(t, clean, nil)
	if err != nil || want.TitlePrefix != "任务：" || want.HTTPPort != 9000 || !want.AllowClient || len(want.Toolsets) != 2 {
		t.Fatalf("the clean file gave %+v, %v", want, err)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, file := range map[string]string{
		"CRLF and a BOM": "\ufeff" + strings.ReplaceAll(clean, "\n", "\r\n"),
		"UTF-16":         wide,
		"typed loosely":  "TitlePrefix = '任务：'\ntoolsets = 'Files, agent_tools'\nHTTP.port = '9000'\napprovals = { allow_client = 'True' }",
	} {
		if got, err := load(t, file, nil); err != nil || !reflect.DeepEqual(got.Effective(), want.Effective()) {
			t.Errorf("%s gave %+v, %v", name, got.Effective(), err)
		}
	}
}

func TestDSHCommandAsAListOrALine(t *testing.T) {
	for _, file := range []string{
		`dsh_command = ["dsh", "--patch", "a, b.yml", "--port", "0"]`,
		`dsh_command = ["dsh", "--patch", "a, b.yml", "--port", 0]`,
		`DshCommand = ' dsh  --patch "a, b.yml" --port 0 '`,
		`dsh_command = '["dsh", "--patch", "a, b.yml", "--port", "0"]'`,
	} {
		c, err := load(t, file, nil)
		if err != nil || !reflect.DeepEqual(c.DSHCommand, []string{"dsh", "--patch", "a, b.yml", "--port", "0"}) {
			t.Errorf("%s gave %q, %v", file, c.DSHCommand, err)
		}
	}
}

func TestBadSettingIsNamed(t *testing.T) {
	for file, want := range map[string]string{
		"titel_prefix = 'x'":           `unknown setting "titel_prefix"`,
		"\nlog_level = warn":           "line 2",
		"max_reply_bytes = 10":         "max_reply_bytes must be a whole number from 4000",
		"[session]\nscope = 'mine'":    "session.scope must be one of all, owned",
		"approvals.allowClient = true": "approvals.allow_client",
		"dsh_command = 'dsh web &'":    "dsh_command is not run by a shell",
		"[dsh_env]\nmax_running = 2":   "max_running is a setting",
		"[dsh_env]\nhttp.port = 2":     "dsh_env.http must be a text",
	} {
		if _, err := load(t, file, nil); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "config.toml") {
			t.Errorf("%q gave: %v", file, err)
		}
	}
}

func TestEnvironmentBeatsTheFileButGrantsNothing(t *testing.T) {
	c, err := load(t, "call_timeout_ms = 1000\nhttp.port = 1\nauth.token = 'hidden'", map[string]string{
		"DSH_RELAY_CALL_TIMEOUT_MS": "2000", "DSHMCP_HTTP_PORT": "2", "DSHMCP_APPROVALS_ALLOW_CLIENT": "true",
	})
	if err != nil || c.CallTimeoutMs != 2000 || c.HTTPPort != 2 || c.AllowClient {
		t.Fatalf("got %+v, %v", c, err)
	}
	for _, setting := range c.Effective() {
		if setting.Value == "hidden" {
			t.Errorf("%s shows the token", setting.Key)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	var docs []byte
	for _, page := range []string{"settings.md", "clients.md"} {
		text, err := os.ReadFile(filepath.Join("..", "..", "docs", page))
		if err != nil {
			t.Fatal(err)
		}
		docs = append(docs, text...)
	}
	for _, setting := range defaults().Effective() {
		if !strings.Contains(string(docs), "`"+setting.Key+"`") {
			t.Errorf("%s is in no page", setting.Key)
		}
	}
}
