package checkout

import (
	"strings"
	"testing"
)

const secret = "echo PAY_KEY=dummy-4417 >.env"

// pushed is all that the widest push sends.
func (w *world) pushed() string {
	remote := inScript(w.t.TempDir())
	return w.user("git init -q --bare " + remote + "; git push -q --mirror " + remote + "; git -C " + remote + " log --all -p")
}

func (w *world) expectNoLeak() {
	w.t.Helper()
	if pushed := w.pushed(); strings.Contains(pushed, "dummy-4417") || !strings.Contains(pushed, "first") {
		w.t.Errorf("a push sends:\n%s", pushed)
	}
}

const collect = "git worktree prune; git reflog expire --expire=now --all; git gc -q --prune=now; git fsck --no-dangling"

func TestNoPushSendsASnapshotAndNoCollectionTakesIt(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	w.user(secret)
	task := must(w.tryWorktree(w.root, FromCheckout, Spec{}))
	sh(t, task.Path, "echo task >>b")
	second := w.taskFrom(task, "echo second >>b")
	byHash := must(w.tryWorktree(w.root, second.BaseCommit, Spec{}))
	r := w.repository()
	w.user("echo later >>sub/c")
	start := must(r.Start(ctx, FromCheckout)).Commit
	head := must(r.CommitTree(ctx, must(w.Snapshot(ctx, second)).Tree, "merged", start))
	must(0, r.KeepPlan(ctx, "p", start, start))
	must(0, r.KeepPlan(ctx, "p", start, head))
	w.expectNoLeak()
	_, err := w.tryWorktree(w.root, FromCheckout, Spec{Branch: "named"})
	wantError(t, err, "give no branch name")

	must(w.Snapshot(ctx, task))
	w.user("rm -rf " + inScript(task.Path) + " " + inScript(second.Path) + " " + inScript(byHash.Path) + "; " + collect)
	equal(t, "the plan's head", head, must(r.Commit(ctx, head)))
	equal(t, "applied", "b", changedPaths(w.apply(task).Files))

	for _, worktree := range []Worktree{task, second, byHash} {
		must(0, w.Remove(ctx, worktree, Removal{Force: true}))
	}
	must(0, r.DropPlan(ctx, "p"))
	equal(t, "worktrees", 1, strings.Count(w.user("git worktree list"), "\n"))
}

func TestAPlanOnTheUsersCommitHasAReferenceDespiteAStaleLock(t *testing.T) {
	w := newWorld(t)
	r := w.repository()
	start := must(r.Start(t.Context(), FromCheckout)).Commit
	w.user("mkdir -p .git/refs/dshmcp/plans; touch .git/refs/dshmcp/plans/p.lock")
	must(0, r.KeepPlan(t.Context(), "p", start, start))
	equal(t, "the reference", start, must(r.Commit(t.Context(), PlanRef("p"))))
}

func TestStoredBranchesAndReferencesToASnapshotAreTakenAway(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	plain := w.task("true")
	w.user(secret)
	stored := must(w.tryWorktree(w.root, FromCheckout, Spec{Owner: "p"}))
	stored.Branch = "dshmcp/" + stored.Name()
	sh(t, stored.Path, "git switch -qc "+stored.Branch+"; echo task >>b; git update-ref "+PlanRef("p")+" HEAD")
	says(t, w.pushed(), "dummy-4417")
	for range 2 {
		must(0, w.repository().HidePlan(ctx, "p", stored.BaseCommit, stored.BaseCommit))
		must(0, w.HideBranch(ctx, stored))
		must(0, w.HideBranch(ctx, plain))
	}
	w.expectNoLeak()
	w.user(collect)
	equal(t, "branches", []string{"", plain.Branch}, []string{w.Locate(stored).Branch, w.Locate(plain).Branch})
	equal(t, "applied", "b", changedPaths(w.apply(stored).Files))
	must(0, w.Remove(ctx, stored, Removal{}))
}
