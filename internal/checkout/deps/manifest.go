package deps

import (
	"encoding/json"
	"path"
	"reflect"
	"regexp"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// kind is the family of package managers that reads a manifest.
type kind int

const (
	none kind = iota
	node
	python
	// selfServed are read by tools that fetch what they need whenever they run.
	selfServed
	// foreign are read by tools that dshmcp does not know how to run.
	foreign
)

var manifestNames = map[kind]*regexp.Regexp{
	node: regexp.MustCompile(
		`^(package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-(lock|workspace)\.yaml|yarn\.lock|bun\.lockb?)$`),
	python: regexp.MustCompile(
		`^(pyproject\.toml|setup\.(py|cfg)|(uv|poetry|pdm)\.lock|Pipfile(\.lock)?|.*requirements.*\.txt)$`),
	selfServed: regexp.MustCompile(`^(go\.(mod|sum|work)|Cargo\.(toml|lock)|pom\.xml|.*\.gradle(\.kts)?|.*\.csproj)$`),
	foreign: regexp.MustCompile(`^(Gemfile(\.lock)?|composer\.(json|lock)|mix\.(exs|lock)|pubspec\.(yaml|lock)|` +
		`Podfile(\.lock)?|cpanfile|environment\.ya?ml|renv\.lock)$`),
}

// ManifestHints are Git pathspecs that cover every manifest, and some other files.
var ManifestHints = []string{
	"*.lock", "*.lockb", "*.toml", "*package*.json", "*shrinkwrap.json", "*composer.json", "*pnpm-*.yaml",
	"*requirements*.txt", "*setup.py", "*setup.cfg", "*Pipfile", "*Gemfile", "*Podfile", "*cpanfile", "*mix.exs",
	"*pubspec.yaml", "*environment.y*ml", "*.patch",
}

func kindOf(file string) kind {
	folder, name := path.Split(file)
	switch {
	case path.Base(folder) == "requirements" && path.Ext(name) == ".txt":
		return python
	case path.Base(folder) == "patches" && path.Ext(name) == ".patch": // applied to packages as they are installed
		return node
	}
	for kind, names := range manifestNames {
		if names.MatchString(name) {
			return kind
		}
	}
	return none
}

// IsManifest reports whether a file, by its path with slashes, says what a project depends on.
func IsManifest(file string) bool { return kindOf(file) != none }

// installedFields are the parts of a file with several purposes that bear on what is installed.
var installedFields = map[string][]string{
	"package.json": {
		"name", "version", "bin", "dependencies", "devDependencies", "optionalDependencies", "peerDependencies",
		"dependenciesMeta", "workspaces", "overrides", "resolutions", "pnpm", "packageManager",
		"scripts.preinstall", "scripts.install", "scripts.postinstall", "scripts.prepare",
	},
	"pyproject.toml": {
		"project.name", "project.version", "project.dependencies", "project.optional-dependencies", "project.scripts",
		"project.entry-points", "dependency-groups", "build-system", "tool.uv", "tool.poetry", "tool.pdm",
		"tool.setuptools", "tool.hatch.build", "tool.flit",
	},
}

// sameInstall reports whether two versions of a manifest ask for the same. A missing one is empty.
func sameInstall(file, before, after string) bool {
	if strings.ReplaceAll(before, "\r\n", "\n") == strings.ReplaceAll(after, "\r\n", "\n") {
		return true
	}
	if path.Base(file) == "setup.cfg" {
		return !strings.Contains(before+after, "[options")
	}
	fields := installedFields[path.Base(file)]
	old, isOldValid := parse(file, before)
	changed, isChangedValid := parse(file, after)
	for _, field := range fields {
		if !reflect.DeepEqual(old.at(field), changed.at(field)) {
			return false
		}
	}
	return fields != nil && isOldValid && isChangedValid
}

// document is a manifest in JSON or TOML.
type document map[string]any

func parse(file, text string) (parsed document, isValid bool) {
	text = strings.TrimPrefix(text, "\ufeff")
	if path.Ext(file) == ".json" {
		isValid = text == "" || json.Unmarshal([]byte(text), &parsed) == nil
	} else {
		isValid = toml.Unmarshal([]byte(text), &parsed) == nil
	}
	return parsed, isValid
}

// at follows keys that are joined by dots. It is nil where there is nothing.
func (d document) at(keys string) any {
	var value any = map[string]any(d)
	for key := range strings.SplitSeq(keys, ".") {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

func (d document) table(keys string) document {
	table, _ := d.at(keys).(map[string]any)
	return table
}

// texts takes the texts out of a list.
func texts(list any) (found []string) {
	elements, _ := list.([]any)
	for _, element := range elements {
		if text, isText := element.(string); isText {
			found = append(found, text)
		}
	}
	return found
}
