package deps

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Manifests has the text of each of a folder's manifests, by its path with slashes.
type Manifests map[string]string

func (m Manifests) has(dir, name string) bool {
	_, found := m[path.Join(dir, name)]
	return found
}

// Given is a folder that a worktree was given.
type Given struct {
	// Name is its path in the checkout. It is empty for a Python environment that lies elsewhere.
	Name string `json:",omitempty"`
	// Source is the user's copy, and At the worktree's.
	Source, At string
}

// Project is a worktree beside the checkout whose installed dependencies it was given.
type Project struct {
	// Checkout is the root of the user's copy, and Workspace the subfolder in which commands run.
	Checkout, Workspace string
	// Before are the checkout's manifests, which its folders were installed from, and After the worktree's.
	Before, After Manifests
	Given         []Given
	// Always installs even what has not changed.
	Always bool
	// OnlyGiven leaves alone whatever has no given folder, since the plan's setup sees to it.
	OnlyGiven bool
}

// Install is a package manager's run in one folder.
type Install struct {
	// Dir is its path from the worktree's root.
	Dir string
	// Update may rewrite the file Lock, as a developer's install does. Frozen fails instead, as one in CI does.
	Update, Frozen string
	Lock           string
	// Env holds variables, in which $NAME is expanded.
	Env map[string]string
}

// Installs returns what brings the worktree's dependencies up to date, and the changed manifests that nothing here
// can install.
func (p Project) Installs() (installs []Install, uninstallable []string) {
	changed := map[kind][]string{}
	for _, file := range p.files() {
		if !sameInstall(file, p.Before[file], p.After[file]) {
			changed[kindOf(file)] = append(changed[kindOf(file)], file)
		}
	}
	pythonInstalls, uninstallable := p.pythonInstalls(changed[python])
	for _, file := range changed[foreign] {
		if p.isInUse(path.Dir(file)) {
			uninstallable = append(uninstallable, file)
		}
	}
	if p.OnlyGiven {
		uninstallable = nil
	}
	return append(p.nodeInstalls(changed[node]), pythonInstalls...), uninstallable
}

// files lists the manifests of both sides.
func (p Project) files() []string {
	all := slices.AppendSeq(slices.Collect(maps.Keys(p.Before)), maps.Keys(p.After))
	return slices.Compact(slices.Sorted(slices.Values(all)))
}

// isInUse tells a project's own folder from one of its examples or fixtures, which nobody has installed.
func (p Project) isInUse(dir string) bool {
	return p.hasGivenIn(dir) || !p.OnlyGiven && holds(dir, p.Workspace)
}

func (p Project) hasGivenIn(dir string) bool {
	return slices.ContainsFunc(p.Given, func(given Given) bool {
		return given.Name != "" && path.Dir(given.Name) == dir
	})
}

// holds reports whether a path with slashes is a folder or lies in it.
func holds(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// quoted is one word for bash and for PowerShell, which disagree only on how to keep a single quote.
// In a requirement, a double one means the same.
func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `"`) + "'" }
