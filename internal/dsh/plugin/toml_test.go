package plugin_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

// textsAndTruths answers with the strings and booleans of a file, or with why it could not be read.
const textsAndTruths = `import { readToml } from './toml.mjs'
	function answer(text) {
		try {
			return { entries: readToml(text).filter(({ value }) => ['string', 'boolean'].includes(typeof value)) }
		} catch (error) {
			return { fault: String(error) }
		}
	}`

// flatten lists a table's strings and booleans by their dotted keys. Those inside arrays are left out.
func flatten(prefix string, table map[string]any) (lines []string) {
	for key, value := range table {
		switch value := value.(type) {
		case map[string]any:
			lines = append(lines, flatten(prefix+key+".", value)...)
		case string, bool:
			lines = append(lines, fmt.Sprintf("%q = %#v", prefix+key, value))
		}
	}
	return lines
}

func FuzzThePluginReadsTOMLAsDshmcpDoes(f *testing.F) {
	for text := range grantFiles {
		f.Add(text)
	}
	random := rand.New(rand.NewPCG(3, 4))
	for range 40 {
		f.Add(randomSettings(random))
	}
	reader := startModule(f, textsAndTruths)
	f.Fuzz(func(t *testing.T, text string) {
		var table map[string]any
		// The plugin puts the keys of an array of tables under "[]", where no setting is looked for.
		if !utf8.ValidString(text) || strings.Contains(text, "[[") || toml.Unmarshal([]byte(text), &table) != nil {
			t.Skip()
		}
		var read struct {
			Fault   string
			Entries []struct {
				Key   string
				Value any
			}
		}
		must(t, reader.Call(text, &read))
		var got []string
		for _, entry := range read.Entries {
			got = append(got, fmt.Sprintf("%q = %#v", entry.Key, entry.Value))
		}
		want := flatten("", table)
		slices.Sort(got)
		slices.Sort(want)
		if read.Fault != "" || !slices.Equal(got, want) {
			t.Fatalf("in %q the plugin reads %v %s, and dshmcp %v", text, got, read.Fault, want)
		}
	})
}
