package setup

import (
	"testing"
	"unicode/utf8"
)

// An edit may be refused. One that is accepted keeps the user's data, and can be undone.

func FuzzOurRowComesAndGoesInAPatchFile(f *testing.F) {
	for _, text := range patchFiles {
		f.Add(text)
	}
	f.Add("\r\r ")
	f.Fuzz(func(t *testing.T, text string) {
		original, err := parsePatches(text)
		if err != nil {
			t.Skip()
		}
		cleared, err := original.withoutRows()
		if err != nil {
			t.Skip()
		}
		installed, err := cleared.withRows(row{name, "file:///plugin"})
		if err != nil {
			t.Skip()
		}
		same(t, "modules", installed.modules(), []string{"file:///plugin"})
		removed, err := installed.withoutRows()
		if err != nil {
			t.Fatalf("our row cannot be taken out of %q: %v", installed.text, err)
		}
		_, before := original.split()
		if ours, after := removed.split(); len(ours) > 0 || !sameData(before, after) {
			t.Fatalf("%q became %q", text, removed.text)
		}
	})
}

func FuzzOurEntryComesAndGoesInATOMLFile(f *testing.F) {
	for _, text := range codexConfigs {
		f.Add(text, `C:\bin\dshmcp.exe`)
	}
	f.Fuzz(func(t *testing.T, text, command string) {
		servers := []string{"mcp_servers"}
		original, err := codexTOML.decode(text)
		if err != nil || !utf8.ValidString(command) || lookup(original, "mcp_servers", name) != nil {
			t.Skip()
		}
		installed, err := applyChanges(codexTOML, text, servers, []change{{[]string{name, "command"}, command}})
		if err != nil {
			t.Skip()
		}
		edited, err := codexTOML.decode(installed)
		check(t, err)
		same(t, "command", lookup(edited, "mcp_servers", name, "command"), any(command))
		removed, err := applyChanges(codexTOML, installed, servers, []change{{[]string{name}, nil}})
		if err != nil || verify(codexTOML, removed, original) != nil {
			t.Fatalf("%q became %q, and then %q: %v", text, installed, removed, err)
		}
	})
}
