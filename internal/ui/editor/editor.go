// Package editor shows a text in the user's editor.
package editor

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Open shows Markdown in $VISUAL, $EDITOR or else VS Code, and removes its file
// once that is closed. A copy that the user saved under another name stays.
func Open(markdown string) error {
	file, err := os.CreateTemp("", "dshmcp-*.md")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(markdown)
	if err = errors.Join(err, file.Close()); err != nil {
		return err
	}
	editor := cmp.Or(strings.TrimSpace(os.Getenv("VISUAL")), strings.TrimSpace(os.Getenv("EDITOR")), "code")
	cmd := command(editor, file.Name())
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the editor %q: %w; set VISUAL or EDITOR to one, or use --markdown", editor, err)
	}
	return nil
}

// command takes an editor as a program's name or path or, as Git does, as a line for the shell.
func command(editor, path string) *exec.Cmd {
	if _, err := exec.LookPath(editor); err == nil || !strings.ContainsAny(editor, " \"'~$") {
		name := strings.ToLower(strings.TrimSuffix(filepath.Base(editor), filepath.Ext(editor)))
		// These return at once otherwise, and the file would be gone before they read it.
		if slices.Contains([]string{"code", "code-insiders", "codium", "cursor", "subl", "zed"}, name) {
			return exec.Command(editor, "--wait", path)
		}
		return exec.Command(editor, path)
	}
	if runtime.GOOS != "windows" {
		return exec.Command("sh", "-c", editor+` "$1"`, "sh", path)
	}
	program, flags, _ := strings.Cut(editor, " ")
	if quoted, found := strings.CutPrefix(editor, `"`); found {
		program, flags, _ = strings.Cut(quoted, `"`)
	}
	return exec.Command(program, append(strings.Fields(flags), path)...)
}
