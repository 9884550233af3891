package setup

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A patch row that names a missing file stops DSH booting. So files come before
// their row and go after it, and no backup of the patch file holds our row.

const entryFile = "index.mjs"

func pluginsDir(home string) string { return filepath.Join(home, name, "plugin") }

// Plugin is the bridge plugin as the home's patch file names it.
type Plugin struct {
	Hash       string // empty when the patch file has no row of ours
	FilesExist bool
}

// InstalledPlugin reads which plugin a DSH on this home would load.
func InstalledPlugin(home string) (Plugin, error) {
	_, list, err := readPatches(filepath.Join(home, patchFileName))
	if err != nil || len(list.modules()) == 0 {
		return Plugin{}, err
	}
	entry := modulePath(list.modules()[0])
	_, err = os.Stat(entry)
	return Plugin{Hash: filepath.Base(filepath.Dir(entry)), FilesExist: err == nil}, nil
}

func (r *run) installPlugin(ctx context.Context) error {
	file, list, err := readPatches(filepath.Join(r.Home, patchFileName))
	if err != nil {
		return err
	}
	dir := filepath.Join(pluginsDir(r.Home), r.PluginHash)
	if err := r.copyPlugin(dir); err != nil {
		return err
	}
	isLoaded := func(loaded []string) bool { return slices.Contains(loaded, r.PluginHash) }
	module := fileURL(filepath.Join(dir, entryFile))
	var loaded bool
	if slices.Equal(list.modules(), []string{module}) {
		r.say("The plugin is already listed in %s", file.path)
		loaded = !r.DryRun && isLoaded(r.Loaded(ctx))
	} else {
		// DSH often misses a row that changes in place, so an upgrade unloads first.
		if file, list, err = r.removeRows(ctx, file, list); err != nil {
			return err
		}
		if list, err = list.withRow(module); err != nil {
			return fmt.Errorf("%s: %w; write it as a plain list, each patch starting with \"- \"", file.path, err)
		}
		if !r.DryRun {
			if err := file.backUp(); err != nil {
				return err
			}
			if err := file.write(list.text); err != nil {
				return err
			}
		}
		r.did("Added", "add", "the plugin to %s%s", file.path, file.backupNote())
		loaded = !r.DryRun && r.await(ctx, file, isLoaded)
	}
	if loaded {
		r.say("DSH is running and has loaded the plugin")
	} else if !r.DryRun {
		r.say("No running DSH has loaded the plugin yet: start DSH, or restart DSH Desktop")
	}
	for _, rival := range Rivals(r.Home) {
		r.say("Warning: %s also enables %s; remove it there, or two bridges may answer the same tasks", rival.File, rival.Name)
	}
	return r.deletePlugins(append(r.Loaded(ctx), r.PluginHash))
}

// copyPlugin writes the files that are missing or differ.
func (r *run) copyPlugin(dir string) error {
	changed := false
	err := fs.WalkDir(r.Plugin, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(r.Plugin, path)
		if err != nil {
			return err
		}
		target := filepath.Join(dir, path)
		if present, err := os.ReadFile(target); err == nil && bytes.Equal(present, data) {
			return nil
		}
		if changed = true; r.DryRun {
			return nil
		}
		return writeAtomically(target, data, 0o600)
	})
	if err == nil && changed {
		r.did("Wrote", "write", "the plugin's files to %s", dir)
	}
	return err
}

// removeRows takes our rows out, waits for DSH to unload them, and returns the
// patch file as it then is.
func (r *run) removeRows(ctx context.Context, file *userFile, list *patchList) (*userFile, *patchList, error) {
	if len(list.modules()) == 0 {
		return file, list, nil
	}
	list, err := list.withoutRows()
	if err != nil {
		return nil, nil, fmt.Errorf("%s: %w; delete the row with id %s from it and try again", file.path, err, name)
	}
	if !r.DryRun {
		if err := file.write(list.text); err != nil {
			return nil, nil, err
		}
	}
	r.did("Removed", "remove", "the installed plugin from %s", file.path)
	if r.DryRun {
		return file, list, nil
	}
	if !r.await(ctx, file, func(loaded []string) bool { return len(loaded) == 0 }) {
		r.say("A running DSH still has that plugin loaded: restart it")
	}
	return readPatches(file.path)
}

func (r *run) removePlugin(ctx context.Context) error {
	file, list, err := readPatches(filepath.Join(r.Home, patchFileName))
	if err != nil {
		return err
	}
	if len(list.modules()) == 0 {
		r.say("The plugin is not listed in %s", file.path)
	}
	if _, _, err := r.removeRows(ctx, file, list); err != nil {
		return err
	}
	return r.deletePlugins(nil)
}

// deletePlugins deletes every version's files, except those of the given hashes
// and those that a profile's own patch file names.
func (r *run) deletePlugins(keep []string) error {
	versions, err := os.ReadDir(pluginsDir(r.Home))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, version := range versions {
		if slices.Contains(keep, version.Name()) {
			continue
		}
		dir := filepath.Join(pluginsDir(r.Home), version.Name())
		if user := profileNaming(r.Home, version.Name()); user != "" {
			r.say("Kept %s, because %s names it: delete that row", dir, user)
			continue
		}
		if !r.DryRun {
			if err := os.RemoveAll(dir); err != nil {
				return err
			}
		}
		r.did("Deleted", "delete", "the plugin files in %s", dir)
	}
	return nil
}

func profileNaming(home, hash string) string {
	for _, profile := range profileDirs(home) {
		path := filepath.Join(profile, patchFileName)
		if text, _ := os.ReadFile(path); bytes.Contains(text, []byte(hash)) {
			return path
		}
	}
	return ""
}

func fileURL(path string) string {
	u := url.URL{Scheme: "file", Path: filepath.ToSlash(path)}
	if share, ok := strings.CutPrefix(u.Path, "//"); ok { // \\server\share on Windows
		u.Host, u.Path, _ = strings.Cut(share, "/")
	}
	u.Path = "/" + strings.TrimPrefix(u.Path, "/")
	return u.String()
}

// modulePath undoes fileURL. DSH also accepts a plain path, which stays as it is.
func modulePath(module string) string {
	u, err := url.Parse(module)
	switch {
	case err != nil || u.Scheme != "file":
		return module
	case u.Host != "":
		u.Path = "//" + u.Host + u.Path
	case filepath.VolumeName(strings.TrimPrefix(u.Path, "/")) != "":
		u.Path = u.Path[1:]
	}
	return filepath.FromSlash(u.Path)
}
