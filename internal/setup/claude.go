package setup

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/sjson"
)

// claudeJSON is Claude Code's .claude.json.
type claudeJSON struct{}

func (claudeJSON) entryPath() []string { return []string{"mcpServers", name} }

func (claudeJSON) decode(text string) (config map[string]any, err error) {
	if strings.TrimSpace(text) != "" {
		err = json.Unmarshal([]byte(text), &config)
	}
	return config, err
}

func (claudeJSON) edit(text string, path []string, value any) (edited string, err error) {
	// Keep the white space around the document, which sjson may drop.
	document := strings.TrimSpace(text)
	before, after, _ := strings.Cut(text, document)
	if value == nil {
		edited, err = sjson.Delete(document, strings.Join(path, "."))
	} else {
		edited, err = sjson.Set(document, strings.Join(path, "."), value)
	}
	return before + edited + after, err
}
