package logtail

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

const maxSlugLength = 251

var (
	logName    = regexp.MustCompile(`^session(?:\.v(\d{1,6}))?\.jsonl(?:\.zstd)?$`)
	separators = regexp.MustCompile(`[/\\:]+`)
)

// Newest returns the log of the highest generation in a session's folder.
// A migration leaves the older ones there, frozen.
func Newest(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", err
	}
	name, highest := "", -1
	for _, entry := range entries {
		if match := logName.FindStringSubmatch(entry.Name()); match != nil {
			if generation, _ := strconv.Atoi(match[1]); generation >= highest {
				name, highest = entry.Name(), generation
			}
		}
	}
	if name == "" {
		return "", fmt.Errorf("%s holds no session log: %w", dir, fs.ErrNotExist)
	}
	return filepath.Join(dir, name), nil
}

// Find returns a session's log under DSH's sessions folder, or an error that
// is fs.ErrNotExist. Knowing the session's cwd saves a search.
func Find(root, sessionID, cwd string) (string, error) {
	folder := escape(sessionID)
	if strings.Trim(folder, ".") == "" {
		folder = strings.Repeat("~002E", max(len(folder), 1))
	}
	if path, err := Newest(filepath.Join(root, slug(cwd), folder)); !errors.Is(err, fs.ErrNotExist) {
		return path, err
	}
	projects, err := os.ReadDir(root)
	if err != nil {
		return "", err
	}
	for _, project := range projects {
		if path, err := Newest(filepath.Join(root, project.Name(), folder)); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("no log of session %q under %s: %w", sessionID, root, fs.ErrNotExist)
}

// slug is the name that DSH gives a working directory's folder.
func slug(cwd string) string {
	name := strings.TrimLeft(escape(separators.ReplaceAllString(cwd, "-")), "-")
	if name == "" {
		name = "root"
	}
	return "--" + name[:min(len(name), maxSlugLength)] + "--"
}

func escape(text string) string {
	var escaped strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		switch {
		case 'a' <= unit && unit <= 'z', 'A' <= unit && unit <= 'Z', '0' <= unit && unit <= '9', unit == '.', unit == '_', unit == '-':
			escaped.WriteByte(byte(unit))
		default:
			fmt.Fprintf(&escaped, "~%04X", unit)
		}
	}
	return escaped.String()
}
