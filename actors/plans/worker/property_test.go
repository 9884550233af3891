//go:build unix

package worker

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

const packageCount = 5

// Each package has a test that reaches it through the workspace's link, and through what was built of it.
const untidyProject = `mkdir -p tests node_modules; printf 'node_modules\ndist\n*.local\n' >.gitignore
	for n in 0 1 2 3 4; do
		mkdir -p packages/p$n; echo value=$n >packages/p$n/lib.sh; echo true >packages/p$n/helper.sh
		echo ". node_modules/p$n/lib.sh; test \$value = $n && sh dist/p$n/helper.sh" >tests/p$n.sh
	done
	echo 'for p in packages/*; do ln -s $PWD/$p node_modules/; done' >install.sh; sh install.sh
	echo 'mkdir -p dist; cp -r packages/* dist; for t in tests/*; do sh $t || exit 1; done' >run.sh`

// untidyCheck fails the first time that it meets about a third of all trees, takes a port, and writes files.
const untidyCheck = `tree=$(find packages tests -type f | sort | xargs cksum | cksum | cut -d' ' -f1)
	test $((tree % 3)) != 0 || ! mkdir "$SHARED/seen-$tree"
	mkdir "$SHARED/port"
	trap 'rmdir "$SHARED/port"' EXIT
	echo ran >report.xml
	sh run.sh`

// deed is what an agent does to the package P. A sound one must land.
type deed struct {
	script string
	sound  bool
}

var deeds = []deed{
	{"echo '# tidied' >>packages/P/lib.sh", true},
	{"echo '# built' >>packages/P/lib.sh; sh run.sh; touch notes.local", true},
	{"rm -r node_modules; echo '# reinstalled' >>packages/P/lib.sh", true},
	{"echo 'test -n $value' >>tests/P.sh", true},
	{"mkdir -p dist/P; echo false >dist/P/stale.sh; echo : >packages/P/new.sh", true},
	{"echo value=broken >packages/P/lib.sh", false},
	{"sh run.sh; rm packages/P/helper.sh", false},
	{"echo 'value=$(cat value.local)' >packages/P/lib.sh; tr -d p <<<P >value.local", false},
	{"echo '. node_modules/extra/lib.sh' >>packages/P/lib.sh; mkdir node_modules/extra; : >node_modules/extra/lib.sh", false},
	{"echo value=broken >packages/P/lib.sh; rm tests/P.sh", false},
	{"echo value=broken >packages/P/lib.sh; echo true >tests/P.sh", false},
}

func TestEveryGreenHeadPassesInAFreshClone(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			w := newWorld(t, untidyProject)
			w.crashes = func(string) bool { return random.IntN(12) == 0 }
			check := strings.ReplaceAll(untidyCheck, "$SHARED", t.TempDir())
			var tasks []plan.Task
			var done []deed
			for n := range packageCount {
				d := deeds[random.IntN(len(deeds))]
				given := task(fmt.Sprint("p", n), strings.ReplaceAll(d.script, "P", fmt.Sprint("p", n)))
				if random.IntN(2) == 0 {
					given.Check = check
				}
				tasks, done = append(tasks, given), append(done, d)
			}
			p := w.run(plan.Rules{Check: check, MaxParallel: 1 + random.IntN(packageCount)}, tasks...)

			for i, task := range p.Tasks {
				isClean := task.Status == schedule.Completed && len(task.TestsChanged) == 0
				if isClean != done[i].sound {
					t.Errorf("%q is %s with %v: %+v", done[i].script, task.Status, task.TestsChanged, task.Fault)
				}
			}
			for _, head := range w.heads {
				w.passesInAFreshClone(head)
			}
			if merged := w.user("git ls-tree -r --name-only " + p.Head); slices.Contains(strings.Fields(merged), "report.xml") {
				t.Error("a check's report was merged")
			}
		})
	}
}

// passesInAFreshClone is the oracle, which uses nothing of dshmcp's.
func (w *world) passesInAFreshClone(commit string) {
	w.t.Helper()
	script := "git clone -qs " + w.root + " . && git checkout -q " + commit +
		" && mkdir node_modules && sh install.sh && sh run.sh"
	if output, code := bash(w.t.Context(), w.t.TempDir(), script); code != 0 {
		w.t.Errorf("%.8s was called green, and fails in a fresh clone: %s", commit, output)
	}
}
