package deps

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// nodeManager is a package manager, which is known by its lock file.
type nodeManager struct {
	lock, update, frozen string
	// copiesLocal is set if it installs a file: dependency as a copy, where npm makes a link.
	copiesLocal bool
}

var (
	pnpm = nodeManager{
		"pnpm-lock.yaml", "pnpm install --no-frozen-lockfile", "pnpm install --frozen-lockfile", true,
	}
	yarnBerry    = nodeManager{"yarn.lock", "yarn install --no-immutable", "yarn install --immutable", true}
	nodeManagers = []nodeManager{
		pnpm,
		{"yarn.lock", "yarn install", "yarn install --frozen-lockfile", true},
		{"bun.lock", "bun install", "bun install --frozen-lockfile", true},
		{"bun.lockb", "bun install", "bun install --frozen-lockfile", true},
		{"npm-shrinkwrap.json", "npm install --no-audit --no-fund", "npm ci --no-audit --no-fund", false},
		{"package-lock.json", "npm install --no-audit --no-fund", "npm ci --no-audit --no-fund", false},
	}
)

func (p Project) nodeInstalls(changed []string) (installs []Install) {
	var roots, stale []string
	for _, file := range p.files() {
		root := p.nodeRootOf(file)
		if kindOf(file) != node || root == "" {
			continue
		}
		roots = append(roots, root)
		if slices.Contains(changed, file) {
			stale = append(stale, root)
		}
	}
	for _, root := range slices.Compact(slices.Sorted(slices.Values(roots))) {
		manager := p.nodeManagerOf(root)
		install := Install{Dir: root, Update: manager.update, Frozen: manager.frozen, Lock: manager.lock}
		// The given folder has the checkout's code in it, which no manifest shows to be stale.
		hasCopies := manager.copiesLocal && p.hasLocalPackages(root)
		if hasCopies && manager != yarnBerry {
			install.Update, install.Frozen = install.Update+" --force", install.Frozen+" --force"
		}
		if strings.HasPrefix(manager.lock, "bun.") {
			emptying := p.emptyingForBun(root, manager.lock)
			install.Update, install.Frozen = emptying+install.Update, emptying+install.Frozen
		}
		if p.isPlugAndPlay(root) || p.isInUse(root) && (p.Always || hasCopies || slices.Contains(stale, root)) {
			installs = append(installs, install)
		}
	}
	return installs
}

// emptyFolders leaves the folders themselves, since each may be an overlay. Its quotes suit bash and PowerShell.
const emptyFolders = "bun -e 'const fs = require(`fs`); for (const dir of process.argv.slice(1).filter(fs.existsSync)) " +
	"for (const name of fs.readdirSync(dir)) fs.rmSync(`${dir}/${name}`, { recursive: true })'"

// emptyingForBun is a line that makes up for Bun, whose install leaves a removed package where it can be imported.
// It spares a node_modules that is no install's, such as a test's fixture.
func (p Project) emptyingForBun(root, lock string) string {
	line := emptyFolders
	for _, file := range p.files() {
		dir := path.Dir(file)
		if path.Base(file) != "package.json" || p.nodeRootOf(file) != root {
			continue
		}
		route, _ := filepath.Rel(root, dir)
		route = filepath.ToSlash(route)
		isWorkspace := strings.Contains(p.After[path.Join(root, lock)], `"`+route+`"`)
		if dir == root || isWorkspace || p.hasGivenIn(dir) {
			line += " " + quoted("./"+path.Join(route, nodeModules))
		}
	}
	return line + "\n"
}

// nodeRootOf finds the folder whose install covers a manifest: the nearest with a lock file or, with none, the
// topmost with a package.json. It is "" if there is none.
func (p Project) nodeRootOf(file string) (root string) {
	for dir := path.Dir(file); ; dir = path.Dir(dir) {
		if slices.ContainsFunc(nodeManagers, func(m nodeManager) bool { return p.After.has(dir, m.lock) }) {
			return dir
		}
		if p.After.has(dir, "package.json") {
			root = dir
		}
		if dir == "." {
			return root
		}
	}
}

func (p Project) nodeManagerOf(root string) nodeManager {
	if strings.Contains(p.After[path.Join(root, "yarn.lock")], "__metadata:") {
		return yarnBerry
	}
	for _, manager := range nodeManagers {
		if p.After.has(root, manager.lock) {
			return manager
		}
	}
	command := "npm install --no-package-lock --no-audit --no-fund"
	if isDir(filepath.Join(p.Checkout, root, nodeModules, ".pnpm")) {
		command = "pnpm install --no-lockfile"
	}
	return nodeManager{update: command, frozen: command}
}

func (p Project) hasLocalPackages(root string) bool {
	for file, text := range p.After {
		isPackage := path.Base(file) == "package.json" && holds(root, file)
		if isPackage && (strings.Contains(text, `"file:`) || strings.Contains(text, `"injected"`)) {
			return true
		}
	}
	return strings.Contains(p.After[path.Join(root, pnpm.lock)], "injectWorkspacePackages: true")
}

// isPlugAndPlay reports whether Yarn keeps no folder to give, only a map that is true of the checkout alone.
func (p Project) isPlugAndPlay(root string) bool {
	_, err := os.Stat(filepath.Join(p.Checkout, root, ".pnp.cjs"))
	return err == nil && !p.OnlyGiven
}
