package deps

import (
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// pythonProject is a folder with the environment that it was installed in.
type pythonProject struct {
	Project
	dir string
	// environment is the worktree's copy, and is empty if the user has none.
	environment string
	installed   map[string]distribution
}

func (p Project) pythonInstalls(changed []string) (installs []Install, uninstallable []string) {
	for _, project := range p.pythonProjects() {
		own := slices.DeleteFunc(slices.Clone(changed), func(file string) bool { return !project.reads(file) })
		if len(own) == 0 && !p.Always && !project.hasCopies() {
			continue
		}
		if install, known := project.install(); known {
			installs = append(installs, install)
		} else {
			uninstallable = append(uninstallable, own...)
		}
	}
	return installs, uninstallable
}

func (p Project) pythonProjects() (projects []pythonProject) {
	for _, given := range p.Given {
		if !IsEnvironment(given.Source) {
			continue
		}
		dir := path.Dir(given.Name)
		if given.Name == "" || !IsPythonProject(filepath.Join(p.Checkout, dir)) {
			dir = p.Workspace
		}
		projects = append(projects, pythonProject{p, dir, given.At, installedIn(given.Source, p.Checkout)})
	}
	if len(projects) == 0 && !p.OnlyGiven {
		return []pythonProject{{Project: p, dir: p.Workspace}}
	}
	return projects
}

// reads reports whether a manifest bears on the project. Without an environment, only those at its top are known to.
func (p pythonProject) reads(file string) bool {
	isAtTop := path.Dir(file) == p.dir || path.Dir(file) == path.Join(p.dir, "requirements")
	return kindOf(file) == python && (isAtTop || p.environment != "" && holds(p.dir, file))
}

// hasCopies reports whether the environment has the checkout's code itself, as `pip install .` leaves it.
func (p pythonProject) hasCopies() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(p.installed)), func(d distribution) bool {
		return d.local != "" && !d.editable
	})
}

func (p pythonProject) install() (install Install, known bool) {
	install.Dir = p.dir
	if p.environment != "" {
		install.Env = map[string]string{
			"VIRTUAL_ENV": p.environment, "UV_PROJECT_ENVIRONMENT": p.environment,
			"PATH": Programs(p.environment) + string(os.PathListSeparator) + "$PATH",
		}
	}
	switch {
	case p.After.has(p.dir, "uv.lock"):
		command := "uv sync" + p.uvOptions()
		install.Update, install.Frozen, install.Lock = command, command+" --locked", "uv.lock"
	case p.After.has(p.dir, "poetry.lock"):
		command := "poetry install --sync --no-interaction" + p.options("--extras", "--with")
		install.Update, install.Frozen, install.Lock = "poetry lock --no-interaction\n"+command, command, "poetry.lock"
	case p.After.has(p.dir, "Pipfile.lock"):
		install.Update, install.Frozen = "pipenv install --dev\npipenv clean", "pipenv install --dev --deploy\npipenv clean"
		install.Lock = "Pipfile.lock"
	case p.environment == "" || p.After.has(p.dir, "pdm.lock"):
		return install, false
	default:
		install.Update = p.pipCommands()
		install.Frozen = install.Update
	}
	return install, true
}

func (p pythonProject) uvOptions() string {
	options := p.options("--extra", "--group")
	members := 0
	for _, name := range slices.Sorted(maps.Keys(p.installed)) {
		if d := p.installed[name]; d.local != "" {
			members++
			if !d.editable {
				options += " --reinstall-package " + name
			}
		}
	}
	if members > 1 {
		options += " --all-packages"
	}
	return options
}

// options ask for the extras and groups that the user has installed, since a sync would take the others out.
func (p pythonProject) options(extraFlag, groupFlag string) (options string) {
	file := path.Join(p.dir, "pyproject.toml")
	for _, list := range listsIn(file, p.After[file]) {
		switch {
		case !p.wasInstalled(list):
		case list.extra != "":
			options += " " + extraFlag + " " + quoted(list.extra)
		case list.group != "":
			options += " " + groupFlag + " " + quoted(list.group)
		}
	}
	return options
}

// wasInstalled reports whether the user has what a list asked for in the checkout.
func (p pythonProject) wasInstalled(list requirements) bool {
	isMain := list.extra == "" && list.group == "" &&
		slices.Contains([]string{"pyproject.toml", "requirements.txt"}, strings.TrimPrefix(list.file, p.dir+"/"))
	for _, before := range listsIn(list.file, p.Before[list.file]) {
		if names := before.unconditional(); before.extra == list.extra && before.group == list.group && len(names) > 0 {
			return isMain || !slices.ContainsFunc(names, func(name string) bool { return !p.has(name) })
		}
	}
	return isMain || slices.Contains([]string{"dev", "test", "tests"}, list.extra+list.group)
}

func (p pythonProject) has(name string) bool {
	_, found := p.installed[name]
	return found
}
