//go:build unix

package deps

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", script)
	cmd.Dir = dir
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.ReplaceAll(strings.Join(strings.Fields(string(output)), " "), dir, "")
}

func realTempDir(t *testing.T) string {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return dir
}

func TestNothingGivenLeadsBackToTheCheckout(t *testing.T) {
	top := realTempDir(t)
	sh(t, top, `mkdir -p shop/pkg shop/m/bin shop/m/lib shop-lib global deeper/tree; ln -s $PWD/shop/pkg global/pkg
		cd shop/m; top=${PWD%/shop/m}; ln -s ../pkg relative; ln -s $top/shop/pkg absolute; ln -s ../../shop-lib sibling
		ln -s $top/global/pkg linked; echo "#!$top/shop/m/bin/python $top/shop-lib" >bin/tool; echo $top/shop >lib/a.pth
		echo $top/shop >lib/notes.txt`)
	gift := Gift{
		Source: top + "/shop/m", At: top + "/deeper/tree/m", Moves: Moves{{top + "/shop", top + "/deeper/tree"}},
	}
	root, err := os.OpenRoot(top + "/deeper/tree")
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	if err := gift.Copy(t.Context(), root, "m"); err != nil {
		t.Fatal(err)
	}
	if err := gift.Patch(t.Context(), root, "upper"); err != nil {
		t.Fatal(err)
	}
	for script, want := range map[string]string{
		"cd deeper/tree/m; readlink relative absolute sibling linked": "../pkg /deeper/tree/pkg /shop-lib /deeper/tree/pkg",
		"cd deeper/tree/m; cat bin/tool lib/a.pth lib/notes.txt":      "#!/deeper/tree/m/bin/python /shop-lib /deeper/tree /shop",
		"cd deeper/tree/upper; find . ! -type d | sort":               "./absolute ./bin/tool ./lib/a.pth ./linked ./sibling",
		"cat shop/m/lib/a.pth":                                        "/shop",
	} {
		if got := sh(t, top, script); got != want {
			t.Errorf("%s gave %q, want %q", script, got, want)
		}
	}
}

func describe(p Project) string {
	installs, uninstallable := p.Installs()
	var parts []string
	for _, install := range installs {
		parts = append(parts, install.Dir+": "+install.Frozen)
	}
	if len(uninstallable) > 0 {
		parts = append(parts, fmt.Sprint("cannot ", uninstallable))
	}
	return strings.Join(parts, "; ")
}

func TestWhatAChangedManifestCallsFor(t *testing.T) {
	const before, after = `{"dependencies":{"a":"1"}}`, `{"dependencies":{"b":"1"}}`
	for _, c := range []struct {
		both          Manifests
		file, changed string
		hasSetup      bool
		want          string
	}{
		{Manifests{"package.json": before}, "package.json", "{\r\n\"scripts\":{\"test\":\"x\"}," + before[1:], false, ""},
		{Manifests{"package.json": before}, "package.json", after, false, ".: npm install --no-package-lock --no-audit --no-fund"},
		{Manifests{"package.json": before}, "package.json", after, true, ""},
		{Manifests{"package.json": "{}", "pnpm-lock.yaml": ""}, "packages/a/package.json", after, false, ".: pnpm install --frozen-lockfile"},
		{Manifests{"package.json": before, "yarn.lock": "__metadata:"}, "yarn.lock", "__metadata: 2", false, ".: yarn install --immutable"},
		{Manifests{"package.json": `{"dependencies":{"a":"file:a"}}`, "pnpm-lock.yaml": ""}, "go.mod", "", false, ".: pnpm install --frozen-lockfile --force"},
		{Manifests{"docs/package.json": before, "docs/yarn.lock": ""}, "docs/package.json", after, false, ""},
		{
			Manifests{"package.json": before, "bun.lock": `"a": {}`, "a/package.json": "{}", "fixture/package.json": "{}"},
			"package.json", after, false,
			".: " + emptyFolders + " './a/node_modules' './node_modules'\nbun install --frozen-lockfile",
		},
		{Manifests{"go.mod": "a"}, "go.mod", "b", false, ""},
		{Manifests{"pyproject.toml": "[project]\n"}, "pyproject.toml", "[project]\n[tool.ruff]\n", false, ""},
		{Manifests{"pyproject.toml": "", "uv.lock": ""}, "uv.lock", "a", false, ".: uv sync --locked"},
		{Manifests{"requirements.txt": "a"}, "requirements.txt", "b", false, "cannot [requirements.txt]"},
		{Manifests{"requirements.txt": "a"}, "docs/requirements.txt", "b", false, ""},
		{Manifests{"Gemfile": "a"}, "Gemfile", "b", false, "cannot [Gemfile]"},
		{Manifests{"Gemfile": "a"}, "Gemfile", "b", true, ""},
	} {
		p := Project{Checkout: t.TempDir(), Workspace: ".", Before: c.both, After: Manifests{}, OnlyGiven: c.hasSetup}
		for file, text := range c.both {
			p.After[file] = text
		}
		p.After[c.file] = c.changed
		if got := describe(p); got != c.want {
			t.Errorf("%s of %v gave %q, want %q", c.file, c.both, got, c.want)
		}
	}
}

// environment makes one with pip, pytest, requests with its urllib3, a tool that also needs that, and the project.
func environment(t *testing.T, editable bool) Project {
	top := realTempDir(t)
	sh(t, top, fmt.Sprintf(`touch pyproject.toml; mkdir -p .venv/lib/python3/site-packages; touch .venv/pyvenv.cfg
		top=$PWD; cd .venv/lib/python3/site-packages
		for name in pip pytest requests urllib3 hand_tool shop; do mkdir $name-1.dist-info; done
		echo 'Requires-Dist: urllib3>=1' | tee requests-1.dist-info/METADATA >hand_tool-1.dist-info/METADATA
		echo 'Requires-Dist: requests; extra == "dev"' >pytest-1.dist-info/METADATA
		echo '{"url":"file://'$top'","dir_info":{"editable":%t}}' >shop-1.dist-info/direct_url.json`, editable))
	const extras = "[project.optional-dependencies]\ncheck=['pytest']\ndocs=['sphinx']\n"
	return Project{
		Checkout: top, Workspace: ".", Given: []Given{{Name: ".venv", Source: top + "/.venv", At: "/tree/.venv"}},
		Before: Manifests{"pyproject.toml": "[project]\ndependencies=['Requests>=2']\n" + extras},
		After:  Manifests{"pyproject.toml": "[project]\ndependencies=['six']\n" + extras},
	}
}

func TestPythonIsInstalledAsTheUserInstalledIt(t *testing.T) {
	withPip, withUV, copied := environment(t, true), environment(t, true), environment(t, false)
	withUV.Before["uv.lock"], withUV.After["uv.lock"] = "", ""
	copied.After = copied.Before
	for want, project := range map[string]Project{
		".: python -m pip uninstall --yes --quiet requests urllib3\n" +
			"python -m pip install --quiet 'six' 'pytest' hand-tool -e './.'": withPip,
		".: uv sync --extra 'check' --locked":                           withUV,
		".: python -m pip install --quiet 'Requests>=2' 'pytest' './.'": copied,
	} {
		if got := describe(project); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
