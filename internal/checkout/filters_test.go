package checkout

import (
	"testing"
)

// withCipher stores *.sec files in ROT13, as git-crypt would store them encrypted.
const withCipher = `for way in clean smudge; do git config filter.crypt.$way 'tr a-z n-za-m'; done
	echo '*.sec filter=crypt' >.gitattributes; printf 'hello\n` + nineLines + `' >x.sec; echo idle >idle.sec
	git add .; git commit -qm secrets`

func TestFilteredFilesAreInTheirWorkingForm(t *testing.T) {
	w := newWorld(t)
	w.user(withCipher)
	// An agent that has worked in the checkout since does not make the user's filter suspect.
	must(0, w.Expose(t.Context(), w.root))
	w.user("echo draft >draft.sec")
	task := must(w.tryWorktree(w.root, FromCheckout, Spec{}))
	equal(t, "the worktree", "hello\ndraft\n", sh(t, task.Path, "git status --porcelain; head -1 x.sec; cat draft.sec"))
	equal(t, "its commit", "qensg\n", w.user("git cat-file blob "+task.BaseCommit+":draft.sec"))

	sh(t, task.Path, "touch idle.sec; mv x.sec y.sec; echo task >>y.sec; echo new >new.sec")
	w.user("{ echo user; cat x.sec; } >t; mv t x.sec")
	equal(t, "applied", "new.sec x.sec y.sec", changedPaths(w.apply(task).Files))
	equal(t, "the checkout", "user\nhello\n"+nineLines+"task\nnew\n", w.user("cat y.sec new.sec"))
}

func TestEvidenceInTheCheckoutShowsTheWorkingForm(t *testing.T) {
	w := newWorld(t)
	w.user(withCipher)
	before, measured := w.measure("r", w.root, "touch -t 203001010000 idle.sec; echo more >>x.sec")
	equal(t, "changes", []FileChange{{Path: "x.sec", Added: 1}}, measured.Files)
	says(t, must(w.Diff(t.Context(), before, measured.After)), "\n+more\n")
}

func TestFilterThatAnAgentCouldHaveSetUpIsNamedAndNotRun(t *testing.T) {
	w := newWorld(t)
	must(0, w.Expose(t.Context(), w.root))
	w.user(withCipher)
	task := w.task("mv x.sec y.sec")
	says(t, w.notes(task), `"crypt" was not run`, "dshmcp trust")
	before := contents(w.root)
	_, err := w.Apply(t.Context(), task, Options{})
	if err == nil {
		t.Error("the stored form was applied")
	}
	equal(t, "the checkout", before, contents(w.root))
	equal(t, "other files", "b", changedPaths(w.apply(w.task("echo x >>b")).Files))

	must(w.repository().Trust())
	w.apply(task)
	equal(t, "the checkout", "hello\n", w.user("head -1 y.sec"))
}

func TestFilterCannotRunATasksScript(t *testing.T) {
	for _, command := range []string{"sh filter.sh", `sh "$(git rev-parse --show-toplevel)/filter.sh"`} {
		w, marker := newWorld(t), plantProgram(t)
		w.user(`echo cat >filter.sh; echo '*.sec filter=x' >.gitattributes; git add .; git commit -qm filter
			git config filter.x.clean '` + command + `'`)
		task := w.task(`echo $PROGRAM >filter.sh; echo s >x.sec`)
		_, err := w.Apply(t.Context(), task, Options{})
		wantError(t, err, "filter")
		equal(t, "ran under dshmcp", false, exists(marker))
		sh(t, task.Path, "git add x.sec")
		equal(t, "ran under plain git", true, exists(marker))
	}
}

func TestFailingFilterIsNamed(t *testing.T) {
	w := newWorld(t)
	w.user(withCipher + "; git config filter.crypt.smudge 'echo no key >&2; false'")
	task := w.task("echo x >>b")
	says(t, w.notes(task), "stored form", "no key")
	equal(t, "applied", "b", changedPaths(w.apply(task).Files))
}
