package deps

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
)

// Programs is the folder of a Python environment's programs.
func Programs(environment string) string {
	if runtime.GOOS == "windows" {
		return filepath.Join(environment, "Scripts")
	}
	return filepath.Join(environment, "bin")
}

// glob matches a pattern under a folder whose own name may hold any character.
func glob(dir, pattern string) (found []string) {
	names, _ := fs.Glob(os.DirFS(dir), pattern)
	for _, name := range names {
		found = append(found, filepath.Join(dir, name))
	}
	return found
}

func sitePackages(prefix string) []string {
	if prefix == "" {
		return nil
	}
	return slices.Concat(glob(prefix, "lib/*/site-packages"), glob(prefix, "Lib/site-packages"))
}

// ManagedEnvironment finds the environment that Poetry or Pipenv keeps elsewhere for a project, or "".
func ManagedEnvironment(project string) string {
	cache, _ := os.UserCacheDir()
	home, _ := os.UserHomeDir()
	hash := sha256.Sum256([]byte(project))
	poetry := cmp.Or(os.Getenv("POETRY_CACHE_DIR"), filepath.Join(cache, "pypoetry"))
	poetry = cmp.Or(os.Getenv("POETRY_VIRTUALENVS_PATH"), filepath.Join(poetry, "virtualenvs"))
	if found := glob(poetry, "*-"+base64.URLEncoding.EncodeToString(hash[:])[:8]+"-py*"); len(found) > 0 {
		return found[len(found)-1]
	}
	pipenv := cmp.Or(os.Getenv("WORKON_HOME"), filepath.Join(home, ".local", "share", "virtualenvs"))
	for _, marker := range glob(pipenv, "*/.project") {
		if owner, _ := os.ReadFile(marker); strings.TrimSpace(string(owner)) == project {
			return filepath.Dir(marker)
		}
	}
	return ""
}

// IsPythonProject reports whether a folder has a manifest of Python's.
func IsPythonProject(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return kindOf(entry.Name()) == python })
}

// mappedPackage matches an entry of the table by which setuptools finds an editable install's packages.
var mappedPackage = regexp.MustCompile(`'(\w+)': '([^']+)'`)

// EditableRoots lists the folders of a checkout from which a Python installation imports.
func EditableRoots(prefix, checkout string) (roots []string) {
	for _, site := range sitePackages(prefix) {
		for _, file := range glob(site, "*.pth") {
			content, _ := os.ReadFile(file)
			roots = append(roots, strings.FieldsFunc(string(content), func(r rune) bool { return r == '\r' || r == '\n' })...)
		}
		for _, file := range glob(site, "__editable__*.py") {
			content, _ := os.ReadFile(file)
			for _, match := range mappedPackage.FindAllStringSubmatch(string(content), -1) {
				roots = append(roots, filepath.Dir(match[2]))
			}
		}
	}
	return slices.DeleteFunc(roots, func(root string) bool {
		_, inside := Moves{{From: checkout}}.Path(root)
		return !inside
	})
}

// distribution is a package that is installed in an environment.
type distribution struct {
	// requires are those that it needs without extras.
	requires []string
	// local is the folder of the checkout that it was installed from, if it was.
	local    string
	editable bool
}

// installedIn reads an environment's packages, by name.
func installedIn(environment, checkout string) map[string]distribution {
	installed := map[string]distribution{}
	for _, site := range sitePackages(environment) {
		for _, info := range glob(site, "*.dist-info") {
			name, _, _ := strings.Cut(filepath.Base(info), "-")
			installed[packageName(name)] = readDistribution(info, checkout)
		}
	}
	return installed
}

func readDistribution(info, checkout string) (d distribution) {
	metadata, _ := os.ReadFile(filepath.Join(info, "METADATA"))
	for line := range strings.Lines(string(metadata)) {
		if requirement, found := strings.CutPrefix(line, "Requires-Dist: "); found && !strings.Contains(line, "extra ==") {
			d.requires = append(d.requires, packageName(requirement))
		}
	}
	var origin struct {
		URL     string
		DirInfo *struct{ Editable bool } `json:"dir_info"`
	}
	content, _ := os.ReadFile(filepath.Join(info, "direct_url.json"))
	if json.Unmarshal(content, &origin) != nil || origin.DirInfo == nil {
		return d
	}
	address, err := url.Parse(origin.URL)
	if err != nil {
		return d
	}
	folder := address.Path
	if runtime.GOOS == "windows" {
		folder = strings.TrimPrefix(folder, "/")
	}
	if route, inside := (Moves{{From: checkout, To: "."}}).Path(folder); inside {
		d.local, d.editable = filepath.ToSlash(route), origin.DirInfo.Editable
	}
	return d
}

var (
	leadingName    = regexp.MustCompile(`^[A-Za-z0-9][\w.-]*`)
	nameSeparators = regexp.MustCompile(`[-_.]+`)
)

// packageName is the name that a requirement starts with, in its normal form. It is "" for an option or a path.
func packageName(requirement string) string {
	name := leadingName.FindString(strings.TrimSpace(requirement))
	return nameSeparators.ReplaceAllString(strings.ToLower(name), "-")
}
