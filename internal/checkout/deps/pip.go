package deps

import (
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// requirements is one list of them: a requirements file, or a table of a pyproject.toml.
type requirements struct {
	file, extra, group string
	lines              []string
}

func listsIn(file, text string) (lists []requirements) {
	if path.Ext(file) == ".txt" && text != "" {
		return []requirements{{file: file, lines: strings.Split(text, "\n")}}
	}
	if path.Base(file) != "pyproject.toml" {
		return nil
	}
	project, _ := parse(file, text)
	lists = append(lists, requirements{file: file, lines: texts(project.at("project.dependencies"))})
	for _, key := range []string{"project.optional-dependencies", "tool.poetry.extras"} {
		extras := project.table(key)
		for _, extra := range slices.Sorted(maps.Keys(extras)) {
			lists = append(lists, requirements{file: file, extra: extra, lines: texts(extras[extra])})
		}
	}
	groups, poetryGroups := project.table("dependency-groups"), project.table("tool.poetry.group")
	for _, group := range slices.Sorted(maps.Keys(groups)) {
		lists = append(lists, requirements{file: file, group: group, lines: texts(groups[group])})
	}
	for _, group := range slices.Sorted(maps.Keys(poetryGroups)) {
		if names := slices.Sorted(maps.Keys(poetryGroups.table(group + ".dependencies"))); len(names) > 0 {
			lists = append(lists, requirements{file: file, group: group, lines: names})
		}
	}
	return lists
}

func (r requirements) names() (names []string) {
	for _, line := range r.lines {
		if name := packageName(line); name != "" {
			names = append(names, name)
		}
	}
	return names
}

// unconditional leaves out those that are for some systems only.
func (r requirements) unconditional() []string {
	r.lines = slices.DeleteFunc(slices.Clone(r.lines), func(line string) bool { return strings.Contains(line, ";") })
	return r.names()
}

// chosen lists what the user would install of one side's manifests.
func (p pythonProject) chosen(side Manifests) (lists []requirements) {
	for _, file := range slices.Sorted(maps.Keys(side)) {
		for _, list := range listsIn(file, side[file]) {
			if p.reads(file) && p.wasInstalled(list) {
				lists = append(lists, list)
			}
		}
	}
	return lists
}

// pipCommands make up for pip, which never removes anything. Whatever came with a dropped requirement goes,
// and the install brings back the part of it that is still needed.
func (p pythonProject) pipCommands() string {
	uninstall, install := "python -m pip uninstall --yes --quiet", "python -m pip install --quiet"
	if !p.has("pip") {
		uninstall, install = "uv pip uninstall --quiet", "uv pip install --quiet --refresh"
	}
	var commands []string
	removed := p.withRequirements(p.dropped())
	if len(removed) > 0 {
		commands = append(commands, uninstall+" "+strings.Join(removed, " "))
	}
	if arguments := p.pipArguments(removed); len(arguments) > 0 {
		commands = append(commands, install+" "+strings.Join(arguments, " "))
	}
	return strings.Join(commands, "\n")
}

func (p pythonProject) dropped() (names []string) {
	for _, list := range p.chosen(p.Before) {
		names = append(names, list.names()...)
	}
	// A setup.py cannot be read without running it, so all that it asked for counts.
	for _, d := range p.installed {
		for _, file := range []string{path.Join(d.local, "setup.py"), path.Join(d.local, "setup.cfg")} {
			if d.local != "" && !sameInstall(file, p.Before[file], p.After[file]) {
				names = append(names, d.requires...)
			}
		}
	}
	for _, list := range p.chosen(p.After) {
		kept := list.names()
		names = slices.DeleteFunc(names, func(name string) bool { return slices.Contains(kept, name) })
	}
	return names
}

// withRequirements adds all that some packages need, as far as it is installed.
func (p pythonProject) withRequirements(names []string) (all []string) {
	for ; len(names) > 0; names = names[1:] {
		name := names[0]
		if p.has(name) && name != "pip" && !slices.Contains(all, name) {
			all = append(all, name)
			names = append(names, p.installed[name].requires...)
		}
	}
	return slices.Sorted(slices.Values(all))
}

func (p pythonProject) pipArguments(removed []string) (arguments []string) {
	fromHere := func(name string) string {
		route, _ := filepath.Rel(p.dir, name)
		return quoted("./" + filepath.ToSlash(route))
	}
	for _, list := range p.chosen(p.After) {
		if path.Ext(list.file) == ".txt" {
			arguments = append(arguments, "-r", fromHere(list.file))
			continue
		}
		for _, line := range list.lines {
			if p.installed[packageName(line)].local == "" {
				arguments = append(arguments, quoted(line))
			}
		}
	}
	isRemoved := func(name string) bool { return slices.Contains(removed, name) }
	for _, name := range slices.Sorted(maps.Keys(p.installed)) {
		switch d := p.installed[name]; {
		case d.editable:
			arguments = append(arguments, "-e", fromHere(d.local))
		case d.local != "":
			arguments = append(arguments, fromHere(d.local))
		case !isRemoved(name) && slices.ContainsFunc(d.requires, isRemoved):
			arguments = append(arguments, name)
		}
	}
	return arguments
}
