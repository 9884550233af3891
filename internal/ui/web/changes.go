package web

import (
	"net/http"
	"strconv"
	"strings"

	"dshmcp/actors"
	"dshmcp/internal/checkout/gitwork"
	"dshmcp/persistence/planstore"
)

// changedFile is one file's part of a diff.
type changedFile struct {
	gitwork.FileChange
	// Note says that it is new, deleted or has another mode.
	Note string `json:"note,omitempty"`
	// Again counts the earlier parts for its path: a correction is a patch of its own, and a new link is two parts.
	Again int `json:"again,omitempty"`
	// Hunks is the patch without its header.
	Hunks string `json:"hunks"`
}

func (s *Server) diff(r *http.Request, task *actors.Snapshot) (any, error) { return s.patchOf(r, task) }

func (s *Server) taskChanges(r *http.Request, task *actors.Snapshot) (any, error) {
	patch, err := s.patchOf(r, task)
	return filesOf(patch), err
}

func (s *Server) planChanges(r *http.Request, plan planstore.Record) (any, error) {
	patch, err := s.service.Planner.Text(r.Context(), plan, "diff")
	return filesOf(patch), err
}

// patchOf is what the request that the query names has changed.
func (s *Server) patchOf(r *http.Request, task *actors.Snapshot) (string, error) {
	request, err := task.News().FindWork(r.FormValue("request"))
	if err != nil {
		return "", err
	}
	return s.service.Text(r.Context(), task, request, "diff")
}

// filesOf splits a patch that has no renames. No line of a file can pass for a header, since each has a mark before it.
func filesOf(patch string) []changedFile {
	files, seen := []changedFile{}, map[string]int{}
	for _, part := range strings.Split("\n"+patch, "\ndiff --git ")[1:] {
		header, hunks, hasHunks := strings.Cut(part, "\n@@")
		names, facts, _ := strings.Cut(header, "\n")
		file := changedFile{Note: noteOnFile(facts)}
		file.Path, file.Binary = pathIn(names), strings.Contains(facts, "\nBinary files ")
		file.Again = seen[file.Path]
		seen[file.Path]++
		if hasHunks {
			file.Hunks = "@@" + strings.TrimSuffix(hunks, "\n")
			file.Added, file.Removed = strings.Count(hunks, "\n+"), strings.Count(hunks, "\n-")
		}
		files = append(files, file)
	}
	return files
}

// pathIn reads "a/NAME b/NAME". Git quotes a name with an odd character as C does.
func pathIn(names string) string {
	name := names[len(names)/2+1:]
	if unquoted, err := strconv.Unquote(name); err == nil {
		name = unquoted
	}
	return strings.TrimPrefix(name, "b/")
}

func noteOnFile(facts string) string {
	switch {
	case strings.HasPrefix(facts, "new file mode 120000"):
		return "new link"
	case strings.HasPrefix(facts, "new file"):
		return "new"
	case strings.HasPrefix(facts, "deleted file"):
		return "deleted"
	case strings.HasPrefix(facts, "old mode"):
		return "mode changed"
	}
	return ""
}
