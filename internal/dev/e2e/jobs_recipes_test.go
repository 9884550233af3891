//go:build linux

package e2e

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"dshmcp/internal/dev/lab"
)

// The files in examples/ run as they stand. Their agents act on what their prompts say.
func TestRecipesRunOnARealProject(t *testing.T) {
	w := patientWorld(t, projectsDSH(t, lab.UV))
	// A flat price, so that the cost does not depend on the hour.
	w.configure("[prices]\ndeepseek-flash = {hit = 1, miss = 10, output = 100}\n")
	w.watchSupervisor()
	w.Model.Improvise(recipeAgent)
	project{sources: []string{"recipes"}, install: "uv sync", check: "uv run pytest -q"}.checkOut(w)
	w.shell("git config user.name Ada; git config user.email ada@example.invalid")
	inTurn(w, everyFileIsMigrated, findingsAreFixed, aDependencyIsRaised, thirtyLintErrorsAreMended)
}

func TestTheDocsShowTheRecipesAsTheyAre(t *testing.T) {
	files, _ := filepath.Glob("../../../examples/*.yaml")
	page, _ := os.ReadFile("../../../docs/recipes.md")
	readme, _ := os.ReadFile("../../../README.md")
	inReadme := 0
	for _, file := range files {
		recipe, _ := os.ReadFile(file)
		contains(t, string(page), string(recipe))
		inReadme += strings.Count(string(readme), string(recipe))
	}
	if len(files) != 4 || inReadme != 1 {
		t.Errorf("there are %d recipes, and the README has %d", len(files), inReadme)
	}
}

var namedFile = regexp.MustCompile(`(?:src|tests)/[\w/]+\.py`)

func recipeAgent(call lab.ModelCall) lab.Step {
	var told string
	for _, message := range call.Messages {
		if message.Role == "user" {
			told += message.Text + "\n"
		}
	}
	says := func(words string) bool { return strings.Contains(told, words) }
	if last := call.Messages[len(call.Messages)-1]; last.Role == "tool" {
		return lab.Say("It is done.")
	}
	_, instruction, _ := strings.Cut(told, "Make ")
	file, toLint := namedFile.FindString(told), namedFile.FindString(instruction)
	switch {
	case says("You review a change") && says("> +import os  # noqa"):
		return tool("submit_result", args{"approve": false, "objections": []string{"This only silences F401."}})
	case says("You review a change"):
		return tool("submit_result", args{"approve": true})
	case says("Replace each use of six"):
		return lab.Bash(`sed -i '/^import six/d; s/six.text_type/str/' ` + file)
	case says("Read src/shop/__init__.py for bugs"):
		return tool("submit_result", args{"bugs": []args{{"file": file, "input": "total(2, 3)", "expected": "6"}}})
	case says("for bugs"):
		return tool("submit_result", args{"bugs": []args{}})
	case says("total(2, 3)"):
		return lab.Bash(`sed -i 's/price + count/price * count/' src/shop/__init__.py
			printf 'from shop import total\n\n\ndef test_total():\n    assert total(2, 3) == 6\n' >tests/test_total.py`)
	case says("Raise markupsafe"):
		return lab.Bash("uv add markupsafe==2.1.5")
	case says("tests/test_label.py passes again"):
		return lab.Bash("sed -i s/soft_unicode/soft_str/ src/shop/label.py")
	case toLint == "src/shop/old0.py" && !says("only silences"):
		return lab.Bash(`sed -i 's/^import .*/&  # noqa/' ` + toLint)
	case toLint == "src/shop/old1.py" && call.Effort != "max":
		return lab.GiveUp("These imports may be needed.")
	case toLint == "src/shop/old2.py" && says("`os` imported but unused"):
		return lab.Bash("sed -i '/^import os/d' " + toLint) // it overlooks the rest
	case toLint != "":
		return lab.Bash("sed -i '/^import /d' " + toLint)
	}
	return lab.GiveUp("No recipe asks for this.")
}

// recipe runs one to its end, and commits its work by way of a branch.
func (w *world) recipe(name string) (outcome reply, subjects string) {
	w.t.Helper()
	file, err := filepath.Abs("../../../examples/" + name + ".yaml")
	w.must(err)
	outcome = reply{lab.ToolResult{Text: w.exits(0, []string{"plan", file, "--json"})}, w.t}
	w.cli("apply", outcome.planID(), "--branch", name)
	subjects = w.git("log", "--format=%s", "HEAD.."+name)
	w.shell("git merge -q " + name + "; uv sync -q --locked; uv run pytest -q")
	w.cli("discard", outcome.planID())
	return outcome, subjects
}

func everyFileIsMigrated(w *world) {
	outcome, subjects := w.recipe("migrate-every-file")
	outcome.is("counts", `{"completed":2}`, "finalCheck.passed", true)
	contains(w.t, subjects, "Stop using six in src/shop/label.py", "Stop using six in src/shop/note.py")
}

func findingsAreFixed(w *world) {
	outcome, subjects := w.recipe("find-then-fix")
	outcome.is("counts", `{"completed":4}`, `tasks.#(name=="fix/1").review.approve`, true, "results", nil)
	w.equal("the branch", subjects, "Mend finding 1 of the audit")
}

func aDependencyIsRaised(w *world) {
	outcome, _ := w.recipe("raise-a-dependency")
	outcome.is("tasks.#.name", `["raise","mend/tests/test_label.py"]`, "finalCheck.passed", true)
}

func thirtyLintErrorsAreMended(w *world) {
	for n := range 5 {
		w.write(filepath.Join(w.dir, "src", "shop", fmt.Sprintf("old%d.py", n)),
			"import os\nimport re\nimport sys\nimport json\nimport math\nimport time\n\nNAME = 1\n")
	}
	contains(w.t, w.shell("git add -A; git commit -qm Old; uv run ruff check . || true"), "Found 30 errors")
	outcome, subjects := w.recipe("make-it-green")
	outcome.is("counts", `{"completed":6}`, "finalCheck.passed", true, "causes", nil)
	contains(w.t, w.shell("uv run ruff check .; ! git grep noqa"), "All checks passed")
	contains(w.t, subjects, "Make src/shop/old4.py pass the linter")
	row := func(name string) reply {
		return reply{lab.ToolResult{Text: outcome.Get(`tasks.#(name=="lint/src/shop/` + name + `")`).Raw}, w.t}
	}
	row("old0.py").is("repairs", 1, "review.approve", true)
	contains(w.t, w.toldTo(row("old1.py").is("escalated", true).id()), "These imports may be needed.")
	row("old2.py#2").is("files", `["src/shop/old2.py"]`)

	// Six tasks make two calls each. There is also a repair of two, a call that gave up, and seven reviews of one.
	const calls = 6*2 + 2 + 1 + 7
	each := lab.DefaultTokens
	dollars := calls * float64(each.CacheHit+10*each.Input+100*each.Output) / 1e6
	outcome.is("usage.outputTokens", calls*each.Output)
	var ofRows float64
	for _, cost := range outcome.Get("tasks.#.cost.usd").Array() {
		ofRows += cost.Float()
	}
	spending := reply{lab.ToolResult{Text: w.cli("usage", outcome.planID(), "--json")}, w.t}
	for _, got := range []float64{outcome.Get("cost.usd").Float(), ofRows, spending.Get("total.cost.usd").Float()} {
		if math.Abs(got-dollars) > 1e-9 {
			w.t.Errorf("a cost is $%g, and the model counted $%g", got, dollars)
		}
	}
}
