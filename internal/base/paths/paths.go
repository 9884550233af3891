// Package paths reads paths as people and models spell them.
package paths

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
)

// ProgramFolder, in the DSH home, has the copy of dshmcp that clients start. It is not in the state folder,
// which people move aside or restore, because Codex does not start without the program.
const ProgramFolder = "dshmcp-bin"

var windowsPath = regexp.MustCompile(`^(/?[A-Za-z]:([\\/]|$)|\\\\)`)

// Expand undoes quotes, a file URI, a leading ~ and a trailing slash. An empty path stays empty.
func Expand(path string) (string, error) {
	path = strings.TrimSpace(path)
	if len(path) > 1 && path[0] == path[len(path)-1] && strings.ContainsAny(path[:1], `"'`) {
		path = path[1 : len(path)-1]
	}
	if runtime.GOOS == "windows" {
		// A command line's "C:\my folder\" arrives with its last backslash read as escaping the quote.
		path = strings.TrimSuffix(path, `"`)
	}
	switch {
	case path == "":
		return "", nil
	case strings.HasPrefix(strings.ToLower(path), "file:"):
		uri, err := url.Parse(path)
		if err != nil {
			return "", err
		}
		path = uri.Path
		if windowsPath.MatchString(path) {
			path = strings.TrimPrefix(path, "/")
		} else if uri.Host != "" && !strings.EqualFold(uri.Host, "localhost") {
			path = `\\` + uri.Host + path
		}
	case path == "~" || path[0] == '~' && os.IsPathSeparator(path[1]):
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = home + path[1:]
	}
	return filepath.Clean(path), nil
}

// Absolute is Expand for a path that must be absolute on this system. Its error names the field.
func Absolute(field, given string) (string, error) {
	path, err := Expand(given)
	switch onWindows := runtime.GOOS == "windows"; {
	case err != nil:
		return "", fmt.Errorf("%s %q is not a path: %w", field, given, err)
	case !onWindows && windowsPath.MatchString(path), onWindows && !filepath.IsAbs(path) && strings.HasPrefix(path, `\`):
		return "", fmt.Errorf("%s %q is a path of another operating system, and DSH runs on %s; give the absolute path as this machine spells it", field, given, runtime.GOOS)
	case !filepath.IsAbs(path):
		return "", fmt.Errorf("%s %q is relative; give an absolute path", field, given)
	}
	return path, nil
}

// Directory is Absolute for a directory that must exist. It returns the real path, as DSH stores it.
func Directory(field, given string) (string, error) {
	path, err := Absolute(field, given)
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return "", fmt.Errorf("%s %q does not exist; create it, or give an existing directory", field, given)
	case err != nil:
		return "", fmt.Errorf("%s %q cannot be used: %w", field, given, err)
	case !info.IsDir():
		return "", fmt.Errorf("%s %q is a file; give a directory", field, given)
	}
	return filepath.EvalSymlinks(path)
}

// Same reports whether two paths name one place, whatever their links and letter case.
func Same(a, b string) bool {
	if a == b {
		return true
	}
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Within reports whether path is dir or lies under it. Both must be real paths.
func Within(dir, path string) bool {
	route, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(route)
}
