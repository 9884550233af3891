//go:build linux

package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

func TestPlansOnRealProjects(t *testing.T) {
	dsh := projectsDSH(t, lab.PNPM, lab.UV)
	for _, p := range []project{npmProject, pnpmProject, uvProject, goProject} {
		p.tryPlans(t, dsh)
	}
	t.Run("README", func(t *testing.T) {
		t.Parallel()
		readmeExampleLands(patientWorld(t, dsh))
	})
}

// readmeExample is the README's first plan that runs npm's tests.
func readmeExample(w *world) string {
	readme, err := os.ReadFile("../../../README.md")
	w.must(err)
	for _, block := range regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(string(readme), -1) {
		if strings.Contains(block[1], "check: npm test") {
			return block[1]
		}
	}
	w.t.Fatal("the README has no such plan")
	return ""
}

func readmeExampleLands(w *world) {
	example := readmeExample(w)
	w.Model.Teach("Add a money module.", lab.Bash(`cd packages/core/src
		echo 'export const format = (cents: number) => "$" + (cents / 100).toFixed(2)' > money.ts
		echo 'export * from "./money.js"' >> index.ts`))
	for _, module := range []string{"cart", "pay", "mail"} {
		w.Model.Teach("Use it in "+module+".",
			lab.Bash(`echo 'export { format as price } from "@shop/core"' > packages/shop/`+module+".js"))
	}
	npmProject.checkOut(w)
	w.watchSupervisor()
	w.write(filepath.Join(w.dir, "..", "plan.yaml"), example)

	outcome := reply{lab.ToolResult{Text: w.cli("plan", "../plan.yaml", "--json")}, w.t}
	outcome.is("status", "completed", "counts", `{"completed":4}`, "check.passed", true)
	w.cli("apply", outcome.planID())
	contains(w.t, w.git("status", "--porcelain"), "money.ts", "cart.js", "pay.js", "mail.js")
	w.shell("npm test")
}

var npmProject = project{
	name:         "npm",
	sources:      []string{"vitest"},
	create:       "npm install",
	install:      "npm ci",
	check:        "npm test",
	link:         []string{"node_modules"},
	setup:        "npm ci",
	dependencies: "node_modules",
	edits:        javaScriptEdits("index.ts", `import { test } from "vitest"`),
	add:          "npm install --workspace @shop/shop ms@2.1.3",
	remove:       "npm uninstall --workspace @shop/shop escape-html",
}

var pnpmProject = project{
	name:         "pnpm",
	sources:      []string{"workspaces", "pnpm"},
	create:       "pnpm install",
	install:      "pnpm install --frozen-lockfile",
	check:        "pnpm test",
	link:         []string{"node_modules", "packages/shop/node_modules"},
	setup:        "pnpm install --frozen-lockfile",
	dependencies: "node_modules packages/shop/node_modules",
	edits:        javaScriptEdits("index.js", `import { test } from "node:test"`),
	add:          "pnpm --filter @shop/shop add ms@2.1.3",
	remove:       "pnpm --filter @shop/shop remove escape-html",
}

var uvProject = project{
	name:         "uv",
	sources:      []string{"python"},
	create:       "uv sync",
	install:      "uv sync --locked",
	check:        "uv run pytest -q",
	link:         []string{".venv"},
	setup:        "uv sync --locked",
	dependencies: ".venv",
	edits:        pythonEdits,
	add:          "uv add idna==3.10",
	// By hand, which leaves the package installed.
	remove: "sed -i /six==/d pyproject.toml; uv lock",
}

var goProject = project{
	name:         "go",
	sources:      []string{"go"},
	create:       "go mod tidy && go build -o bin/ .",
	install:      "go mod download",
	check:        "go test ./...",
	link:         []string{"bin"},
	setup:        "go mod download",
	dependencies: "bin $(go list -m -f '{{.Dir}}' github.com/google/uuid)",
	edits: edits{
		sound: `echo 'func Half(price int) int { return price / 2 }' >> core/core.go
			echo 'package main; import "shop/core"; var _ = core.Half' > half_test.go
			go build -o bin/ .`,
		breaking: `sed -i 's/price \* count/price + count/' core/core.go; go build -o bin/ .`,
		useAdded: `echo 'package main; import _ "github.com/google/go-cmp/cmp"' > added_test.go; go mod tidy`,
		missing:  "github.com/google/uuid",
	},
	add:    "go get github.com/google/go-cmp@v0.7.0",
	remove: "go mod edit -droprequire github.com/google/uuid",
}

func javaScriptEdits(coreFile, importTest string) edits {
	core := "packages/core/src/" + coreFile
	return edits{
		sound: `echo 'export const half = (price = 0) => price / 2' >> ` + core + `
			echo '` + importTest + `; import { half } from "@shop/core"; test("half", () => { half(4) })' \
				> packages/shop/test/half.test.js`,
		breaking: `sed -i 's/price \* count/price + count/' ` + core,
		useAdded: `echo '` + importTest + `; import ms from "ms"; test("ms", () => { ms("1s") })' \
			> packages/shop/test/added.test.js`,
		missing: "escape-html",
	}
}

var pythonEdits = edits{
	sound: `echo 'def half(price): return price / 2' >> src/shop/__init__.py
		printf 'from shop import half\ndef test_half(): assert half(4) == 2\n' > tests/test_half.py`,
	breaking: `sed -i 's/price \* count/price + count/' src/shop/__init__.py`,
	useAdded: `printf 'import idna\ndef test_added(): assert idna.encode("a") == b"a"\n' > tests/test_added.py`,
	missing:  "No module named 'six'",
}
