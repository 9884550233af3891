package setup

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/tidwall/gjson"
)

// Rival is another MCP bridge plugin, and the file that enables it.
type Rival struct{ Name, File string }

// rivalNames maps the names of rows, packages and checkouts to their product.
var rivalNames = map[string]string{"dsh_mcp": "DSH_MCP", "dsh-mcp-relay": "DSH_MCP", "dsh-as-mcp": "dsh-as-mcp"}

// Rivals lists the other bridges in the patch files of a home and its profiles
// and in the profiles' bundles, unless a patch disables them. It passes over a
// file that it cannot read.
func Rivals(home string) []Rival {
	var rivals []Rival
	disabledAtHome := map[string]bool{}
	for _, dir := range append([]string{home}, profileDirs(home)...) {
		disabled := map[string]bool{}
		var found []Rival
		if file, list, err := readPatches(filepath.Join(dir, patchFileName)); err == nil {
			for _, patch := range list.patches {
				if patch["disabled"] == true {
					disabled[rivalIn(patch["id"])] = true
				}
				rows, _ := patch["insert"].([]any)
				for _, row := range rows {
					if lookup(row, "id") != name && lookup(row, "disabled") != true {
						found = append(found, Rival{rivalIn(lookup(row, "id"), lookup(row, "name")), file.path})
					}
				}
			}
		}
		if dir == home {
			disabledAtHome = disabled
		} else if file, err := readUserFile(filepath.Join(dir, "package.json")); err == nil {
			for _, bundle := range gjson.Get(file.text, "dsh.profile.bundles").Array() {
				found = append(found, Rival{rivalIn(bundle.Str), file.path})
			}
		}
		for _, rival := range found {
			if rival.Name != "" && !disabled[rival.Name] && !disabledAtHome[rival.Name] {
				rivals = append(rivals, rival)
			}
		}
	}
	return rivals
}

// rivalIn matches whole path segments: DSH's own dsh-mcp-client is no rival.
func rivalIn(values ...any) string {
	for _, value := range values {
		text, _ := value.(string)
		for segment := range strings.FieldsFuncSeq(strings.ToLower(text), func(r rune) bool { return r == '/' || r == '\\' }) {
			if rival := rivalNames[segment]; rival != "" {
				return rival
			}
		}
	}
	return ""
}

func profileDirs(home string) []string {
	entries, _ := os.ReadDir(filepath.Join(home, "profiles"))
	var dirs []string
	for _, entry := range entries {
		dirs = append(dirs, filepath.Join(home, "profiles", entry.Name()))
	}
	return dirs
}
