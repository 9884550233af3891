package setup

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"dshmcp/internal/base/atomicfile"
)

const (
	byteOrderMark = "\uFEFF"
	backupSuffix  = ".dshmcp-backup"
)

// userFile is a configuration file that belongs to the user. It need not exist.
type userFile struct {
	path   string
	target string // path with links resolved: replacing it keeps a link intact
	exists bool
	mode   fs.FileMode
	bom    string
	text   string
}

func readUserFile(path string) (*userFile, error) {
	f := &userFile{path: path, target: path, mode: 0o600}
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s is a link to a missing file: mend or remove the link", path)
	} else if err != nil {
		return nil, err
	}
	if f.target, err = filepath.EvalSymlinks(path); err != nil {
		return nil, err
	}
	info, err := os.Stat(f.target)
	if err != nil {
		return nil, err
	}
	if !utf8.Valid(data) {
		return nil, fmt.Errorf("%s is not UTF-8 text: save it as UTF-8", path)
	}
	f.exists, f.mode = true, info.Mode().Perm()
	f.text = strings.TrimPrefix(string(data), byteOrderMark)
	f.bom = string(data[:len(data)-len(f.text)])
	return f, nil
}

// backUp copies the file as it stands, replacing an earlier backup.
func (f *userFile) backUp() error {
	if !f.exists {
		return nil
	}
	return atomicfile.Write(f.path+backupSuffix, []byte(f.bom+f.text), 0o600)
}

// backupNote ends a step that called backUp.
func (f *userFile) backupNote() string {
	if !f.exists {
		return ""
	}
	return " (backup: " + filepath.Base(f.path) + backupSuffix + ")"
}

func (f *userFile) write(text string) error {
	return atomicfile.Write(f.target, []byte(f.bom+text), f.mode)
}

func lineStart(text string, offset int) int { return strings.LastIndexByte(text[:offset], '\n') + 1 }

// lineEnd is the offset just past the line break that follows offset.
func lineEnd(text string, offset int) int {
	if i := strings.IndexByte(text[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(text)
}

// insertLines puts whole lines at the start of a line or the end of the text,
// with the text's own kind of line break.
func insertLines(text string, offset int, lines string) string {
	if offset > 0 && text[offset-1] != '\n' {
		lines = "\n" + lines
	}
	if strings.Contains(text, "\r\n") {
		lines = strings.ReplaceAll(lines, "\n", "\r\n")
	}
	return text[:offset] + lines + text[offset:]
}
