// Package earlier finds the tests that a task has changed, and the files that say how tests run, and gives
// them as they were. An agent that cannot make a test pass may delete it, and the check alone would not tell.
package earlier

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"dshmcp/internal/plan"
)

var (
	tests, _ = plan.NewProtection([]string{
		"{test,tests,Tests,__tests__,spec,specs,e2e,testdata,__snapshots__,__fixtures__,__mocks__}",
		"*_{test,tests,spec}.*", "test_*.*", "*.{test,spec,test-d,cy}.*", "*-{test,spec}.*", "{test,tests}.*",
		"*{Test,Tests,Spec,IT}.{java,kt,scala,groovy,cs,php,swift}", "*.{test,snap,feature,bats,t}",
	})
	// runners are also taken away if the task added them, since a tool finds them by itself.
	runners, _ = plan.NewProtection([]string{
		"{Makefile,makefile,GNUmakefile,justfile,Justfile,Rakefile,Taskfile.yml}",
		"{conftest,noxfile,sitecustomize}.py", "{pytest,tox,mypy,.pytest}.ini", "{.,}{pytest,ruff}.toml", ".coveragerc", ".flake8",
		"{vitest,vite,jest,playwright,cypress,ava,eslint}.{config,workspace,setup}.*", "karma.conf.*",
		".{mocharc,eslintrc,taprc,c8rc,nycrc}*", ".eslintignore", "biome.json*", "tsconfig*.json", ".npmrc",
		".golangci.*", "**/.cargo/config*", "**/.mvn/*.config", "junit-platform.properties", "phpunit.xml*", ".rspec",
	})
)

// Change is one file that a task has added, changed or deleted.
type Change struct {
	// Path is from the repository's root, with slashes.
	Path           string
	Added, Deleted bool
}

// Check is a command that judges the task.
type Check struct {
	Command string
	// Dir is the folder that it runs in, from the repository's root.
	Dir string
	// OfTask is set for the task's own check, which may name the very code or the new tests that the task writes.
	OfTask bool
}

// Reader returns a file's text before and after the task. One that is not there is "".
type Reader func(path string) (before, after string, err error)

// Restoration turns a task's files into those with the earlier tests.
type Restoration struct {
	// Changed are the files to name if the check then fails. With none, there is nothing to run.
	Changed []string
	// Undone are put back whole, or taken away. Texts are for the files that also hold something else.
	Undone []string
	Texts  map[string]string
}

// Restore says how to give a check the tests as they were.
func Restore(check Check, changes []Change, read Reader) (Restoration, error) {
	scripts, err := check.scripts(read)
	if err != nil {
		return Restoration{}, err
	}
	r := Restoration{Texts: map[string]string{}}
	for _, change := range changes {
		isTest := tests.Covers(change.Path)
		switch {
		case runners.Covers(change.Path), !change.Added && (isTest || slices.Contains(scripts, change.Path)):
			r.Changed, r.Undone = append(r.Changed, change.Path), append(r.Undone, change.Path)
		case isTest && !check.OfTask:
			// A test that was moved would otherwise be there twice.
			r.Undone = append(r.Undone, change.Path)
		case isMixed(change.Path) && !change.Added && !change.Deleted:
			before, after, err := read(change.Path)
			if err != nil {
				return r, err
			}
			if text, differs := withEarlierTests(change.Path, before, after); differs {
				r.Changed, r.Texts[change.Path] = append(r.Changed, change.Path), text
			}
		}
	}
	return r, nil
}

var (
	interpreter = regexp.MustCompile(`^(\.|source|(ba|z|da)?sh|pwsh|node|tsx|deno|bun|python[\d.]*|ruby|perl|php|uv|poetry|npx)$`)
	// harness is the name of a file that judges other code.
	harness = regexp.MustCompile(`(?i)test|check|verify|lint|valid|(^|/)ci\b`)
)

// scripts lists the files that the check runs, itself or by the scripts of a package.json.
func (c Check) scripts(read Reader) (files []string, err error) {
	calls := plan.Calls(c.Command)
	if slices.ContainsFunc(calls, runsPackageScript) {
		manifest, _, err := read(path.Join(c.Dir, "package.json"))
		if err != nil {
			return nil, err
		}
		for name, script := range packageScripts(manifest) {
			if harness.MatchString(name) {
				calls = append(calls, plan.Calls(script)...)
			}
		}
	}
	for _, words := range calls {
		if file := fileRunBy(words); !c.OfTask || harness.MatchString(file) {
			files = append(files, path.Join(c.Dir, file))
		}
	}
	return files, nil
}

func runsPackageScript(words []string) bool {
	return len(words) > 0 && slices.Contains([]string{"npm", "pnpm", "yarn", "bun"}, words[0])
}

// fileRunBy is the first word that is no interpreter and no option.
func fileRunBy(words []string) string {
	for i, word := range words {
		leadsUp := interpreter.MatchString(path.Base(word)) || i > 0 && (word == "run" || strings.HasPrefix(word, "-"))
		if !leadsUp {
			return word
		}
	}
	return ""
}
