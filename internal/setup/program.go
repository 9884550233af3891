package setup

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"

	"dshmcp/internal/base/atomicfile"
	"dshmcp/internal/base/paths"
)

// Entries name a copy of dshmcp in the DSH home. The file that setup was run from
// may lie in a cache, or in a folder that a package manager's next upgrade deletes.

// ProgramPath is the home's copy of dshmcp.
func ProgramPath(home string) string {
	path := filepath.Join(home, paths.ProgramFolder, name)
	if runtime.GOOS == "windows" {
		path += ".exe"
	}
	return path
}

// SameProgram reports whether two files are one build of dshmcp.
func SameProgram(a, b string) bool {
	if paths.Same(a, b) {
		return true
	}
	dataA, errA := os.ReadFile(a)
	dataB, errB := os.ReadFile(b)
	return errA == nil && errB == nil && bytes.Equal(dataA, dataB)
}

func (r *run) copyProgram() error {
	if r.Source == "" {
		return nil
	}
	if _, err := exec.LookPath(r.Executable); err == nil && SameProgram(r.Source, r.Executable) {
		return nil
	}
	if !r.DryRun {
		if err := replaceProgram(r.Source, r.Executable); err != nil {
			return err
		}
	}
	r.did("Copied", "copy", "dshmcp to %s, where clients start it", r.Executable)
	r.needsRestart = true
	return nil
}

// replaceProgram works while servers run from the old file.
func replaceProgram(source, target string) error {
	data, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	if runtime.GOOS != "windows" {
		return atomicfile.Write(target, data, 0o700)
	}
	// Windows lets a running program be renamed, but neither replaced nor deleted.
	fresh, retired := target+".new", target+".old-"+rand.Text()
	if err := atomicfile.Write(fresh, data, 0o700); err != nil {
		return err
	}
	if err := os.Rename(target, retired); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := os.Rename(fresh, target); err != nil {
		return errors.Join(err, os.Rename(retired, target))
	}
	siblings, _ := os.ReadDir(filepath.Dir(target))
	for _, sibling := range siblings {
		if strings.HasPrefix(sibling.Name(), filepath.Base(target)+".old-") {
			_ = os.Remove(filepath.Join(filepath.Dir(target), sibling.Name())) // one that still runs goes next time
		}
	}
	return nil
}

// removeProgram keeps the copy for a client that still names it, since Codex would not start without it.
func (r *run) removeProgram() error {
	program := ProgramPath(r.Home)
	if _, err := os.Stat(program); err != nil {
		return nil
	}
	for _, client := range Clients {
		_, config, err := client.readConfig()
		command, _ := lookup(config, append(client.entryPath(), "command")...).(string)
		if client != r.Client && (err != nil || paths.Same(command, program)) {
			r.say("Kept %s, which the %s entry may need; setup --remove --client %s removes both", program,
				client.Title(), client)
			return nil
		}
	}
	if !r.DryRun {
		if err := os.RemoveAll(filepath.Dir(program)); err != nil {
			r.say("Kept %s, which may be running; delete it once your clients are closed: %v", program, err)
			return nil
		}
	}
	r.did("Deleted", "delete", "the copy of dshmcp in %s", filepath.Dir(program))
	return nil
}
