package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"dshmcp/internal/dev/lab"
)

const commitAll = "git init -q; git add .; git -c user.name=Bench -c user.email=bench@example.invalid commit -qm Start"

// goProject writes $1 packages, each with 100 functions and a test.
const goProject = `
printf 'module bench\n\ngo 1.24\n' > go.mod
for p in $(seq "$1"); do
	mkdir "p$p"
	{
		echo 'package p; import "fmt"'
		for f in $(seq 100); do echo "func F$f() string { return fmt.Sprint($p, $f) }"; done
	} > "p$p/p.go"
	echo 'package p; import "testing"; func TestF(t *testing.T) { if F1() == "" { t.Fail() } }' > "p$p/p_test.go"
done
`

// goWorktree sets a Go task's worktree and check beside the same by hand, on the user's own warm cache.
func (b *bench) goWorktree(ctx context.Context) error {
	const check = "go test ./..."
	return b.withPlanRig(ctx, nil, func(r *planRig) error {
		packages := b.sized(20)
		if _, err := r.Run(ctx, "sh", "-ec", goProject+commitAll+";"+check, "sh", fmt.Sprint(packages)); err != nil {
			return err
		}
		var floor, ours, bare costs
		for round := range min(b.rounds, costRounds) + 1 {
			edit := fmt.Sprintf("echo 'const Round = %d' >> p1/p.go", round)
			err := errors.Join(
				floor.add(r.costByHand(ctx, edit+"; "+check)),
				ours.add(r.costOfTask(ctx, args{"instruction": lab.Script("go", lab.Bash(edit))}, check)),
				bare.add(r.costOfTask(ctx, args{"instruction": lab.Script("go", lab.Bash("true")), "worktree": false}, "true")))
			if err != nil {
				return err
			}
		}
		// The first round may fill a cache.
		byHand, whole := floor[1:].median(), ours[1:].median()
		net := whole.less(bare[1:].median())
		report(fmt.Sprintf("%d Go packages: git worktree add and %s", packages, check), "%v", byHand)
		report("a task, up to the end of that check", "%v", whole)
		report("less a task with no worktree and no tests", "%v; CPU %.2fx, disk %.2fx (target 1.5x each)",
			net, net.cpu/byHand.cpu, net.megabytes/byHand.megabytes)
		return nil
	})
}

// npmProject installs $1 packages of 100 files each. They come from tarballs, so no registry is asked.
const npmProject = `
printf 'offline=true\naudit=false\nfund=false\nupdate-notifier=false\n' > .npmrc
echo node_modules/ > .gitignore
echo '{"name":"bench"}' > package.json
mkdir package ../tarballs
for f in $(seq 99); do seq "$f" 500 > "package/$f.js"; done
for p in $(seq "$1"); do
	echo "{\"name\":\"p$p\",\"version\":\"1.0.0\"}" > package/package.json
	tar czf "../tarballs/p$p.tgz" package
done
rm -r package
npm install ../tarballs/*.tgz
`

// modulesWorktree sets what a large node_modules adds to a task beside installing it from a warm cache.
func (b *bench) modulesWorktree(ctx context.Context) error {
	return b.withPlanRig(ctx, nil, func(r *planRig) error {
		packages := b.sized(300)
		if _, err := r.Run(ctx, "sh", "-ec", npmProject+commitAll, "sh", fmt.Sprint(packages)); err != nil {
			return err
		}
		// A link to the user's folder would be read-only, and fail this.
		usable := fmt.Sprintf("test -f node_modules/p%d/99.js && touch node_modules/scratch", packages)
		task := args{"instruction": lab.Script("modules", lab.Bash("touch made"))}
		modules, aside := filepath.Join(r.Dir, "node_modules"), filepath.Join(r.userHome(), "aside")
		var floor, ours, bare costs
		for range min(b.rounds, costRounds) {
			err := errors.Join(
				floor.add(r.costByHand(ctx, "npm ci")),
				ours.add(r.costOfTask(ctx, task, usable)),
				os.Rename(modules, aside),
				bare.add(r.costOfTask(ctx, task, "true")),
				os.Rename(aside, modules))
			if err != nil {
				return err
			}
		}
		byHand, whole := floor.median(), ours.median()
		net := whole.less(bare.median())
		report(fmt.Sprintf("node_modules of %d files: git worktree add and npm ci", 100*packages), "%v", byHand)
		report("a task, up to the end of a check that uses them", "%v", whole)
		report("less the same task with no node_modules", "%v; time %.2fx, CPU %.2fx, disk %.2fx (target 0.1x each)",
			net, net.seconds/byHand.seconds, net.cpu/byHand.cpu, net.megabytes/byHand.megabytes)
		return nil
	})
}
