package setup

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"dshmcp/internal/base/atomicfile"
)

// A patch row that names a missing file stops DSH 0.1 booting. So files come before
// their row and go after it, and no backup of the patch file holds our row.

const (
	entryFile = "index.mjs"
	// reloadFile is a plugin that makes a running DSH swap the old plugin for the new.
	reloadFile = "reload.mjs"
)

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
	wanted := row{name, fileURL(filepath.Join(dir, entryFile))}
	var loaded []string
	if !r.DryRun {
		loaded = r.Loaded(ctx)
	}
	if slices.Equal(list.modules(), []string{wanted.module}) && !r.anyStale(loaded) {
		r.say("The plugin is already listed in %s", file.path)
		// A setup that was cut short may have listed it a moment ago.
		if info, err := os.Stat(file.target); err == nil && time.Since(info.ModTime()) < blindWait && !r.DryRun {
			r.awaitLoad(ctx, file, loaded)
		}
	} else if err := r.listPlugin(ctx, file, list, wanted, loaded); err != nil {
		return err
	}
	loaded = r.Loaded(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	if !r.DryRun {
		r.sayWhatIsLoaded(loaded)
	}
	for _, rival := range Rivals(r.Home) {
		r.say("Warning: %s also enables %s; remove it there, or two bridges may answer the same tasks", rival.File,
			rival.Name)
	}
	return r.deletePlugins(append(loaded, r.PluginHash))
}

// listPlugin makes wanted our only row in one write, so that a running DSH is never without a plugin,
// and waits for DSH to load it. loaded is what DSH runs now.
func (r *run) listPlugin(ctx context.Context, file *userFile, list *patchList, wanted row, loaded []string) error {
	rows := []row{wanted}
	if r.anyStale(loaded) {
		// DSH would not load a row whose id it already has, so each upgrade uses a new one.
		module := strings.TrimSuffix(wanted.module, entryFile) + reloadFile
		rows = append(rows, row{reloadPrefix + strings.ToLower(rand.Text()), module})
	}
	if err := r.writeRows(file, list, rows...); err != nil {
		return err
	}
	if len(list.modules()) == 0 {
		r.did("Added", "add", "the plugin to %s%s", file.path, file.backupNote())
	} else {
		r.did("Replaced", "replace", "the plugin in %s%s", file.path, file.backupNote())
	}
	if r.DryRun {
		return nil
	}
	r.awaitLoad(ctx, file, loaded)
	if len(rows) == 1 {
		return nil
	}
	// The user may have edited the file during the wait.
	file, list, err := readPatches(file.path)
	if err != nil {
		return err
	}
	return r.writeRows(file, list, wanted)
}

// writeRows replaces our rows. The backup is the file without them.
func (r *run) writeRows(file *userFile, list *patchList, rows ...row) error {
	others, err := withoutOurRows(file, list)
	if err != nil {
		return err
	}
	edited, err := others.withRows(rows...)
	if err != nil {
		return fmt.Errorf("%s: %w; write it as a plain list, each patch starting with \"- \"", file.path, err)
	}
	if r.DryRun {
		return nil
	}
	backup := *file
	backup.text = others.text
	if err := backup.backUp(); err != nil {
		return err
	}
	return file.write(edited.text)
}

func withoutOurRows(file *userFile, list *patchList) (*patchList, error) {
	others, err := list.withoutRows()
	if err != nil {
		return nil, fmt.Errorf("%s: %w; delete the row with id %s from it and try again", file.path, err, name)
	}
	return others, nil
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
		changed = true
		if r.DryRun {
			return nil
		}
		return atomicfile.Write(target, data, 0o600)
	})
	if err == nil && changed {
		r.did("Wrote", "write", "the plugin's files to %s", dir)
	}
	return err
}

func (r *run) removePlugin(ctx context.Context) error {
	file, list, err := readPatches(filepath.Join(r.Home, patchFileName))
	if err != nil {
		return err
	}
	if len(list.modules()) == 0 {
		r.say("The plugin is not listed in %s", file.path)
		return r.deletePlugins(nil)
	}
	others, err := withoutOurRows(file, list)
	if err != nil {
		return err
	}
	var loaded []string
	if !r.DryRun {
		loaded = r.Loaded(ctx)
		if err := file.write(others.text); err != nil {
			return err
		}
	}
	r.did("Removed", "remove", "the installed plugin from %s", file.path)
	if len(loaded) > 0 {
		r.awaitUnload(ctx, file)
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
