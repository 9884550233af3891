package usage

import (
	"os"
	"path/filepath"

	"dshmcp/logtail"
)

// family lists subagents by the session that started them.
type family map[string][]child

type child struct{ sessionID, logPath string }

// findFamily reads the header of every log under a root. On every DSH a subagent's header
// names its parent, while an older DSH leaves the parent's own log silent.
func findFamily(root string) family {
	found := family{}
	for _, project := range foldersIn(root) {
		for _, session := range foldersIn(project) {
			path, err := logtail.Newest(session)
			if err != nil {
				continue
			}
			header, err := logtail.ReadHeader(path)
			if err == nil && header.Origin == Subagent {
				found[header.ParentSession] = append(found[header.ParentSession], child{header.ID, path})
			}
		}
	}
	return found
}

func foldersIn(dir string) (folders []string) {
	entries, _ := os.ReadDir(dir) // a folder that cannot be listed holds no log that could be read
	for _, entry := range entries {
		folders = append(folders, filepath.Join(dir, entry.Name()))
	}
	return folders
}

// below returns the logs of a session's subagents, and of theirs.
func (f family) below(sessionID string) (logs []string) {
	seen := map[string]bool{sessionID: true}
	for queue := []string{sessionID}; len(queue) > 0; queue = queue[1:] {
		for _, subagent := range f[queue[0]] {
			if seen[subagent.sessionID] {
				continue
			}
			seen[subagent.sessionID] = true
			logs = append(logs, subagent.logPath)
			queue = append(queue, subagent.sessionID)
		}
	}
	return logs
}
