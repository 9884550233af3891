package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"dshmcp/internal/dev/lab"
)

func TestPlanStartsFromATasksWorkWithLinkedFiles(t *testing.T) {
	w := shared(t)
	w.dir = w.outsideTemp()
	w.commit(map[string]string{".gitignore": "deps/\n", "deps/six": "6\n"})
	c := w.serve()
	earlier := c.delegate(args{"worktree": true}, "start-earlier", lab.Bash("echo draft > draft.txt"))
	c.pollUntil(earlier, "completed")

	receipt := c.plan(args{"from": earlier.id(), "link": []string{"deps"}, "check": "cat draft.txt deps/six"},
		planTask("start", "later", nil, lab.Bash("cat draft.txt deps/six > final.txt")))
	c.ended(receipt).is("status", "completed", "changes.files.#.path", `["final.txt"]`)
	if got := w.onHead(receipt, "final.txt"); got != "draft\n6\n" {
		t.Errorf("the head has %q", got)
	}

	contains(t, c.call("dsh_apply", args{"sessionIds": receipt.planID()}).str("refused.0.reason"), "apply that first")
	c.call("dsh_apply", args{"sessionIds": []string{earlier.id(), receipt.planID()}}).
		is("applied.#.files.#.path", `[["draft.txt"],["final.txt"]]`)
	c.call("dsh_discard", args{"sessionIds": receipt.planID()}).is("refused.#", 0)
	if _, err := os.Stat(filepath.Join(w.dir, "deps", "six")); err != nil {
		t.Errorf("removing the worktrees took a linked file: %v", err)
	}
}

func TestProtectHoldsForATaskWithNoWorktree(t *testing.T) {
	w := shared(t)
	w.commit(map[string]string{"tests/kept.sh": "true\n"})
	w.write(filepath.Join(w.dir, "tests", "mine.sh"), "uncommitted\n")
	c := w.serve()
	inPlace := args{"worktree": false}
	receipt := c.plan(args{"protect": "tests/", "repairs": 1, "maxParallel": 1},
		planTask("in-place", "mends", inPlace, lab.Bash("touch tests/added.sh"), lab.Say("Done."),
			lab.Bash("rm tests/added.sh"), lab.Say("Put back.")),
		planTask("in-place", "insists", args{"worktree": false, "needs": "mends"}, lab.Bash("touch tests/new.sh")),
	)
	c.ended(receipt).is("counts", `{"completed":1,"failed":1}`,
		"problems.0.name", "insists", "problems.0.reason", "it changed protected files: tests/new.sh")
	mends := c.rows(receipt)["mends"].is("repairs", 1, "output", "Put back.")
	contains(t, w.toldTo(mends.id()), "it changed protected files: tests/added.sh")
}
