package doctor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/plugin"
	"dshmcp/internal/setup"
	"dshmcp/logtail"
)

func (e *exam) plugin(hosts []bridge.Identity) {
	reinstall := e.dshmcp("setup")
	// A DSH that has the plugin loaded goes on working until it restarts.
	absent := Failed
	if len(hosts) > 0 {
		absent = Warning
	}
	switch installed, err := setup.InstalledPlugin(e.Service.Config().Home); {
	case err != nil:
		e.found("plugin", absent, "correct that file, then run: "+reinstall, "%v", err)
	case installed.Hash == "":
		e.found("plugin", absent, reinstall, "not installed")
	case !installed.FilesExist:
		e.found("plugin", absent, reinstall, "its files are gone, so DSH cannot load it, and DSH 0.1 cannot start")
	case installed.Hash != plugin.Hash():
		e.found("plugin", Warning, reinstall, "version %s is installed, and this dshmcp has %s", installed.Hash,
			plugin.Hash())
	case slices.ContainsFunc(hosts, func(host bridge.Identity) bool { return host.Plugin != installed.Hash }):
		e.found("plugin", Warning, reinstall+", or restart DSH",
			"version %s is installed, but a running DSH has another", installed.Hash)
	default:
		e.found("plugin", OK, "", "version %s", installed.Hash)
	}
}

// dsh makes a real call, since a plugin may answer a hello in a DSH that cannot run a session.
func (e *exam) dsh(ctx context.Context, hosts []bridge.Identity) bool {
	if _, err := e.Service.Plugin().Catalog(ctx); err != nil {
		mend := "dsh web (or restart DSH Desktop)"
		if bridge.Refused(err, "protocol") {
			mend = e.dshmcp("setup")
		}
		e.found("dsh", Failed, mend, "%v", err)
		return false
	}
	for _, host := range hosts {
		gui := ""
		if host.WebPort > 0 {
			gui = fmt.Sprintf(", at http://127.0.0.1:%d in a signed-in browser", host.WebPort)
		}
		e.found("dsh", OK, "", "process %d, %s adapter%s", host.PID, host.Adapter, gui)
	}
	return true
}

// logFormat reads the start of the newest log, whose format a new task's will have.
func (e *exam) logFormat() {
	path := newestLog(e.Service.Actors().SessionsDir())
	if path == "" {
		e.found("log format", OK, "", "no session log to check yet in %s", e.Service.Actors().SessionsDir())
		return
	}
	batch, err := logtail.Read(path, logtail.Cursor{}, logtail.Brief)
	switch header := batch.Cursor.Header; {
	case err != nil:
		e.found("log format", Warning, fmt.Sprintf(`see what is left with: dshmcp show "%s"`, path), "%v", err)
	case header == nil:
		e.found("log format", Warning, "run this again once DSH has written it", "%s has no header yet", path)
	case header.Version > logtail.NewestFormat:
		e.found("log format", Warning, "upgrade dshmcp", "DSH writes v%d, and this dshmcp knows up to v%d",
			header.Version, logtail.NewestFormat)
	default:
		e.found("log format", OK, "", "v%d", header.Version)
	}
}

func newestLog(sessionsDir string) (newest string) {
	var writtenAt time.Time
	projects, _ := os.ReadDir(sessionsDir)
	for _, project := range projects {
		sessions, _ := os.ReadDir(filepath.Join(sessionsDir, project.Name()))
		for _, session := range sessions {
			path, _ := logtail.Newest(filepath.Join(sessionsDir, project.Name(), session.Name()))
			if info, err := os.Stat(path); err == nil && info.ModTime().After(writtenAt) {
				newest, writtenAt = path, info.ModTime()
			}
		}
	}
	return newest
}
