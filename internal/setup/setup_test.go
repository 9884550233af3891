package setup

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/google/go-cmp/cmp"

	"dshmcp/internal/base/atomicfile"
)

// user is a throw-away user with no DSH running.
type user struct {
	Options
	t                         *testing.T
	dir, patch, codex, claude string
}

func newUser(t *testing.T) *user {
	dir := t.TempDir()
	for variable, value := range map[string]string{"HOME": dir, "USERPROFILE": dir, "CODEX_HOME": "", "CLAUDE_CONFIG_DIR": ""} {
		t.Setenv(variable, value)
	}
	home := filepath.Join(dir, ".dsh")
	return &user{
		Options: Options{
			Home: home, Executable: filepath.Join(dir, "dshmcp"), Client: Codex, Wait: 20 * time.Millisecond,
			Plugin: fstest.MapFS{entryFile: {Data: []byte("// entry")}, "lib/part.mjs": {Data: []byte("// part")}}, PluginHash: "aaa111",
		},
		t: t, dir: dir, patch: filepath.Join(home, patchFileName),
		codex: filepath.Join(dir, ".codex", "config.toml"), claude: filepath.Join(dir, ".claude.json"),
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("no %q in:\n%s", part, text)
		}
	}
}

func (u *user) run() string {
	u.t.Helper()
	steps, err := Run(u.t.Context(), u.Options)
	check(u.t, err)
	return strings.Join(steps, "\n")
}

func (u *user) write(path, text string) { check(u.t, atomicfile.Write(path, []byte(text), 0o640)) }

func (u *user) read(path string) string {
	u.t.Helper()
	data, err := os.ReadFile(path)
	check(u.t, err)
	return string(data)
}

func (u *user) installed() Plugin {
	plugin, err := InstalledPlugin(u.Home)
	check(u.t, err)
	return plugin
}

// snapshot holds every file's time and text, and every folder.
func (u *user) snapshot() map[string]string {
	files := map[string]string{}
	check(u.t, filepath.Walk(u.dir, func(path string, info fs.FileInfo, err error) error {
		if files[path] = ""; err == nil && !info.IsDir() {
			files[path] = fmt.Sprint(info.ModTime(), u.read(path))
		}
		return err
	}))
	return files
}

func TestInstallUpgradeRemove(t *testing.T) {
	u := newUser(t)
	before := u.snapshot()
	u.DryRun = true
	contains(t, u.run(), "Would write", "Would add the plugin", "Would add the Codex entry")
	same(t, "files after a dry run", u.snapshot(), before)

	u.DryRun = false
	contains(t, u.run(), "start DSH, or restart DSH Desktop", "Added the Codex entry")
	same(t, "plugin", u.installed(), Plugin{"aaa111", true})
	before = u.snapshot()
	contains(t, u.run(), "already listed", "up to date")
	same(t, "files after a second run", u.snapshot(), before)

	old := filepath.Join(pluginsDir(u.Home), "aaa111")
	check(t, os.RemoveAll(old))
	same(t, "plugin without files", u.installed(), Plugin{"aaa111", false})
	u.run()
	same(t, "mended file", u.read(filepath.Join(old, "lib", "part.mjs")), "// part")

	u.PluginHash = "bbb222"
	contains(t, u.run(), "Deleted the plugin files in "+old)
	same(t, "upgraded plugin", u.installed(), Plugin{"bbb222", true})
	same(t, "backup, which must not name deleted files", u.read(u.patch+backupSuffix), "[]\n")

	state := filepath.Join(u.Home, "dshmcp", "tasks.db")
	u.write(state, "tasks")
	u.Remove = true
	u.run()
	same(t, "what is left", []string{u.read(u.patch), u.read(u.codex), u.read(state)}, []string{"[]\n", "", "tasks"})
	left, _ := os.ReadDir(pluginsDir(u.Home))
	same(t, "plugin folders left", len(left), 0)
	before = u.snapshot()
	contains(t, u.run(), "not listed", "has no dshmcp entry")
	same(t, "files after a second removal", u.snapshot(), before)
}

func TestFilesInUseAreKept(t *testing.T) {
	u := newUser(t)
	u.run()
	old := filepath.Join(pluginsDir(u.Home), "aaa111", entryFile)
	u.PluginHash = "bbb222"
	u.Loaded = func(context.Context) []string { return []string{"aaa111"} } // DSH Desktop watches no patch
	contains(t, u.run(), "still has the earlier plugin loaded: restart it")
	same(t, "loaded plugin", u.read(old), "// entry")

	u.write(filepath.Join(u.Home, "profiles", "web", patchFileName), fmt.Sprintf("- insert: [{id: copy, name: %q}]", fileURL(old)))
	u.Remove = true
	contains(t, u.run(), "Kept ")
	same(t, "plugin that a profile names", u.read(old), "// entry")
}

func TestBadFileChangesNothing(t *testing.T) {
	for _, bad := range []struct{ file, text, cause string }{
		{"patch", "- insert: [", "line 1"},
		{"patch", "insert: []\n", "list of patches"},
		{"patch", "[]\n- insert: []\n", "after the end"},
		{"patch", "- id: a\n  id: b\n", "already defined"},
		{"patch", "\xff\xfe[\x00]\x00", "UTF-8"},
		{"codex", "a = 1\nmodel = \n", "line 2"},
		{"codex", "mcp_servers = 3\n", "by hand"},
		{"codex", "[mcp_servers.dshmcp]\nrequired = 'maybe'\n", "required must be true or false"},
		{"codex", "[[mcp_servers.dshmcp]]\n", "not a table"},
		{"claude", `{"a":1,}`, "invalid character"},
		{"claude", `{"mcpServers":[1]}`, "by hand"},
	} {
		u := newUser(t)
		path := map[string]string{"patch": u.patch, "codex": u.codex, "claude": u.claude}[bad.file]
		if bad.file == "claude" {
			u.Client = Claude
		}
		u.write(path, bad.text)
		before := u.snapshot()
		_, err := Run(t.Context(), u.Options)
		contains(t, fmt.Sprint(err), path, bad.cause)
		same(t, "files", u.snapshot(), before)
	}
}

func TestBadOptions(t *testing.T) {
	for cause, spoil := range map[string]func(*Options){
		"codex, claude or none": func(o *Options) { o.Client = "vim" },
		"DSH_HOME":              func(o *Options) { o.Home = "dsh" },
		"only in Codex":         func(o *Options) { o.Client, o.PreApprove = None, true },
		"cannot name a folder":  func(o *Options) { o.PluginHash = "../x" },
		"has no plugin":         func(o *Options) { o.Plugin = fstest.MapFS{} },
	} {
		u := newUser(t)
		spoil(&u.Options)
		_, err := Run(t.Context(), u.Options)
		contains(t, fmt.Sprint(err), cause)
	}
}

func TestLinksAndModesSurvive(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("Windows has no file modes")
	}
	u := newUser(t)
	t.Setenv("CODEX_HOME", u.dir)
	target, link := filepath.Join(u.dir, "dotfiles", "codex.toml"), filepath.Join(u.dir, "config.toml")
	check(t, os.Symlink(target, link))
	_, err := Run(t.Context(), u.Options)
	contains(t, fmt.Sprint(err), "link to a missing file")

	u.write(target, "# mine\n")
	u.run()
	contains(t, u.read(target), "# mine\n\n[mcp_servers.dshmcp]")
	same(t, "backup", u.read(link+backupSuffix), "# mine\n")
	for path, mode := range map[string]fs.FileMode{target: 0o640, link + backupSuffix: 0o600, filepath.Join(u.Home, "dshmcp"): 0o700} {
		info, err := os.Stat(path)
		check(t, err)
		same(t, path, info.Mode().Perm(), mode)
	}
}

func TestRivals(t *testing.T) {
	u := newUser(t)
	profile := func(name, file string) string { return filepath.Join(u.Home, "profiles", name, file) }
	u.write(u.patch, "- insert:\n  - {id: x, name: 'D:\\plugins\\DSH_MCP\\lib\\index.js'}\n  - {id: y, name: '@deepseek-ai/dsh-mcp-client'}\n")
	u.write(profile("desktop", "package.json"), `{"dsh":{"profile":{"bundles":["@deepseek-ai/dsh-base","dsh-as-mcp"]}}}`)
	u.write(profile("off", "package.json"), `{"dsh":{"profile":{"bundles":["dsh-as-mcp"]}}}`)
	u.write(profile("off", patchFileName), "- {id: dsh-as-mcp, disabled: true}")
	u.write(profile("web", patchFileName), "# dsh-as-mcp was here\n- insert: [{id: dsh-mcp-relay, name: relay}]")
	same(t, "rivals", Rivals(u.Home), []Rival{
		{"DSH_MCP", u.patch}, {"dsh-as-mcp", profile("desktop", "package.json")}, {"DSH_MCP", profile("web", patchFileName)},
	})
	contains(t, u.run(), "also enables dsh-as-mcp")
}

func TestASilentDSHIsNotTakenForAStoppedOne(t *testing.T) {
	u := newUser(t)
	u.Loaded = func(context.Context) []string { return []string{"aaa111", Silent} }
	contains(t, u.run(), "does not answer")
	u.Loaded = func(context.Context) []string { return []string{Silent} }
	u.Remove = true
	contains(t, u.run(), "has not unloaded the plugin")
}

func TestAnUpgradeThatWasCutShortIsFinished(t *testing.T) {
	u := newUser(t)
	u.write(u.patch, "- id: mine\n")
	u.run()
	u.PluginHash = "bbb222"
	var midway string
	u.Loaded = func(context.Context) []string {
		if text := u.read(u.patch); strings.Contains(text, reloadFile) {
			midway = text
		}
		return []string{"aaa111"}
	}
	u.run()
	finished := u.read(u.patch)
	contains(t, midway, "bbb222/"+entryFile, "bbb222/"+reloadFile)

	u.Loaded = nil
	for remove, want := range map[bool]string{false: finished, true: "- id: mine\n"} {
		u.write(u.patch, midway)
		u.Remove = remove
		u.run()
		same(t, "patch file", u.read(u.patch), want)
	}
}
