package checkout

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestTheUsersLostIgnoredFilesAreNamedAndKept(t *testing.T) {
	const ignored = `printf '.env*\nnotes\ndist\nnode_modules\n' >>.gitignore; mkdir notes dist node_modules
		echo one >.env; echo two >.env.test; echo three >notes/todo; echo 1 >dist/a; echo 1 >node_modules/m; echo 1 >x.log`
	for script, want := range map[string]string{
		"git clean -fdxq":                             "one two three 1 1",
		"echo other >.env":                            "one",
		"echo 2 >>x.log; echo 2 >dist/a":              "",
		"touch .env; rm -r node_modules; echo >y.log": "",
	} {
		w := newWorld(t)
		w.user(ignored)
		_, measured := w.measure("r", w.root, script)
		dir := filepath.Join(w.state, "rescued", "r")
		kept := w.user("cd " + inScript(dir) + " 2>/dev/null && cat .env .env.test notes/todo dist/a x.log 2>/dev/null || :")
		equal(t, script, want, strings.Join(strings.Fields(kept), " "))
		equal(t, script+" is named", want != "", strings.Contains(measured.Note, `".env"`) && strings.Contains(measured.Note, dir))
		equal(t, "changes", 0, len(measured.Files))
	}
}

func TestAnEditToAnIncludedCopyIsWork(t *testing.T) {
	w := newWorld(t)
	w.user("echo local.ini | tee -a .gitignore >.worktreeinclude; git add .; git commit -qm include; echo port=1 >local.ini")
	equal(t, "an untouched copy", "", w.kept(w.task("cat local.ini"), false))
	edited := w.task("echo queue=2 >>local.ini")
	says(t, w.kept(edited, false), "local.ini")
	says(t, strings.Join(w.apply(edited).Notes, " "), "local.ini")
}

func TestArtifactsStayUntilTheyAreGivenUp(t *testing.T) {
	w, ctx := newWorld(t), t.Context()
	task := w.task("echo out >sub/out.log; echo x >>b")
	keep := Removal{Force: true, Keep: must(w.Snapshot(ctx, task)).Ignored}
	for range 2 {
		must(0, w.Remove(ctx, task, keep))
	}
	equal(t, "the folder", "./sub/out.log\n", sh(t, task.Path, "find . -type f"))
	says(t, w.kept(task, false), "artifacts")
	must(0, w.Remove(ctx, task, Removal{DropArtifacts: true}))
	equal(t, "has artifacts", false, w.HasArtifacts(task))
}
