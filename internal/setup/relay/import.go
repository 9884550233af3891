// Package relay imports what DSH_MCP, another bridge to DSH, has stored.
package relay

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"dshmcp/internal/config"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Importer copies into one home.
type Importer struct {
	config *config.Config
	store  *persistence.Store
}

// NewImporter reads nothing until it is used.
func NewImporter(cfg *config.Config, store *persistence.Store) *Importer {
	return &Importer{config: cfg, store: store}
}

// relayIndex is DSH_MCP's sessions.json.
type relayIndex struct {
	Sessions map[string]struct {
		Cwd       string `json:"cwd"`
		TaskName  string `json:"taskName"`
		Title     string `json:"title"`
		CreatedAt int64  `json:"createdAt"`
		UpdatedAt int64  `json:"updatedAt"`
	} `json:"sessions"`
	// Aliases map a task's earlier ids to its present one.
	Aliases map[string]string `json:"aliases"`
}

// Imported counts what an import added.
type Imported struct {
	Tasks      int  `json:"tasks"`
	Reports    int  `json:"reports"`
	Preference bool `json:"preference"`
}

// DefaultDir is where DSH_MCP keeps its state by default.
func (im *Importer) DefaultDir() string { return filepath.Join(im.config.Home, "dsh-mcp-relay") }

// Unimported counts DSH_MCP's tasks in its default folder that are not ours yet.
func (im *Importer) Unimported(ctx context.Context) (count int) {
	var index relayIndex
	if readRelayFile(filepath.Join(im.DefaultDir(), "sessions.json"), &index) != nil {
		return 0
	}
	for sessionID := range index.Sessions {
		if _, err := im.store.Task(ctx, sessionID); errors.Is(err, persistence.ErrNoTask) {
			count++
		}
	}
	return count
}

// Import copies DSH_MCP's tasks, reports and model preference from its folder,
// which it only reads. A file that is damaged is named in the error, and the rest still comes.
func (im *Importer) Import(ctx context.Context, dir string) (imported Imported, err error) {
	var index relayIndex
	if err := readRelayFile(filepath.Join(dir, "sessions.json"), &index); errors.Is(err, fs.ErrNotExist) {
		return imported, fmt.Errorf("%s has no sessions.json; name DSH_MCP's state folder", dir)
	} else if err != nil {
		return imported, err
	}
	aliases := map[string][]string{}
	for alias, sessionID := range index.Aliases {
		aliases[sessionID] = append(aliases[sessionID], alias)
	}
	var problems []error
	for _, sessionID := range slices.Sorted(maps.Keys(index.Sessions)) {
		entry := index.Sessions[sessionID]
		var reports []persistence.Report
		for _, id := range append([]string{sessionID}, aliases[sessionID]...) {
			var mailbox struct {
				Messages []persistence.Report `json:"messages"`
			}
			name := sha256.Sum256([]byte(id))
			err := readRelayFile(filepath.Join(dir, "reports", hex.EncodeToString(name[:])+".json"), &mailbox)
			if err == nil {
				reports = append(reports, mailbox.Messages...)
			} else if !errors.Is(err, fs.ErrNotExist) {
				problems = append(problems, err)
			}
		}
		task := persistence.Task{
			SessionID: sessionID, Name: reply.TaskName(cmp.Or(entry.TaskName, entry.Title), im.config.TitlePrefix),
			Workspace: entry.Cwd, Origin: persistence.Imported, Takeover: true, CreatedAt: entry.CreatedAt,
			Summary: persistence.Summary{ActiveAt: entry.UpdatedAt},
		}
		newTask, newReports, err := im.store.ImportTask(ctx, task, aliases[sessionID], reports)
		problems = append(problems, err)
		if err == nil && newTask {
			imported.Tasks++
		}
		imported.Reports += newReports
	}
	imported.Preference, err = im.importPreference(ctx, dir)
	return imported, errors.Join(append(problems, err)...)
}

// importPreference never replaces a choice made here.
func (im *Importer) importPreference(ctx context.Context, dir string) (bool, error) {
	var theirs struct {
		Selection *logtail.Route `json:"selection"`
	}
	if err := readRelayFile(filepath.Join(dir, "preferences.json"), &theirs); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil || theirs.Selection == nil {
		return false, err
	}
	return im.store.OfferPreference(ctx, persistence.ModelPreference, string(reply.Encode(theirs.Selection)))
}

func readRelayFile(path string, out any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		err = json.Unmarshal(data, out)
	}
	if err != nil {
		return fmt.Errorf("%s is not as DSH_MCP writes it, and was not imported: %w", path, err)
	}
	return nil
}
