package tools

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"dshmcp/internal/setup"
)

var rewrite = flag.Bool("rewrite", false, "write the schema snapshot and the tool reference")

func listTools(t *testing.T, toolsets ...string) gjson.Result {
	t.Helper()
	c := pipeTo(t, newTestServer(t, toolsets...))
	c.send(request(1, "tools/list", nil))
	return c.receive().Get("result.tools")
}

func matchFile(t *testing.T, path, want string) {
	t.Helper()
	if *rewrite {
		must(t, os.WriteFile(path, []byte(want), 0o644))
	}
	got, err := os.ReadFile(path)
	must(t, err)
	if diff := cmp.Diff(strings.ReplaceAll(string(got), "\r\n", "\n"), want); diff != "" {
		t.Errorf("%s is out of date; run go test ./tools -rewrite\n%s", path, diff)
	}
}

func TestSchemasMatchTheSnapshot(t *testing.T) {
	var indented bytes.Buffer
	must(t, json.Indent(&indented, []byte(listTools(t, "all").Raw), "", "  "))
	matchFile(t, "testdata/tools.json", indented.String()+"\n")
}

func TestEveryToolSuitsModelAPIs(t *testing.T) {
	for _, tool := range listTools(t, "all").Array() {
		name, schema, hints := tool.Get("name").Str, tool.Get("inputSchema"), tool.Get("annotations")
		keys := slices.DeleteFunc(slices.Sorted(maps.Keys(schema.Map())), func(key string) bool { return key == "required" })
		if schema.Get("type").Str != "object" || !schema.Get("properties").IsObject() || !slices.Equal(keys, []string{"properties", "type"}) {
			t.Errorf("the input of %s is not a plain object: %s", name, schema.Raw)
		}
		if tool.Get("description").Str == "" || !hints.Get("readOnlyHint").IsBool() || !hints.Get("destructiveHint").IsBool() {
			t.Errorf("%s lacks a description or a hint", name)
		}
	}
}

func TestDefaultSurfaceIsSmall(t *testing.T) {
	tools := listTools(t)
	if count := len(tools.Array()); count != 12 || len(tools.Raw) > 11_000 {
		t.Errorf("the default surface is %d tools in %d bytes", count, len(tools.Raw))
	}
	for _, toolset := range []string{"delegate", "files", "all"} {
		c := pipeTo(t, newTestServer(t, toolset))
		c.send(initialize(1))
		result := c.receive().Get("result")
		if text := result.Get("instructions").Str; text == "" || len(text) >= 1200 || strings.Contains(text, "dsh_delegate") == (toolset == "files") {
			t.Errorf("the instructions of %s are %d bytes: %s", toolset, len(text), text)
		}
		if result.Get("capabilities.resources.subscribe").Bool() != (toolset == "all") {
			t.Errorf("%s has the capabilities %s", toolset, result.Get("capabilities").Raw)
		}
	}
}

func TestSetupKnowsEveryDelegationTool(t *testing.T) {
	var names []string
	for _, name := range listTools(t).Get("#.name").Array() {
		names = append(names, name.Str)
	}
	if slices.Sort(names); !slices.Equal(names, setup.DelegationTools) {
		t.Errorf("Codex would cut the replies of a tool that setup.DelegationTools lacks; the tools are %v", names)
	}
}

func TestToolsetThatIsOffIsAbsent(t *testing.T) {
	for toolset, count := range map[string]int{"workspace": 4, "session": 19, "files": 6, "shell": 6, "agentTools": 3, "usage": 2, "all": 47} {
		if names := listTools(t, toolset).Get("#.name"); len(names.Array()) != count {
			t.Errorf("%s has %s", toolset, names.Raw)
		}
	}
	c := pipeTo(t, newTestServer(t, "files"))
	c.send(toolCall(1, "shell_run"))
	if reply := c.receive(); !strings.Contains(reply.Get("error.message").Str, "not found") {
		t.Errorf("the call got %s", reply.Raw)
	}
}

func TestReferenceIsCurrent(t *testing.T) {
	const marker = "<!-- The rest is generated from the schemas: go test ./tools -rewrite -->\n"
	page, err := os.ReadFile("../docs/tools.md")
	must(t, err)
	introduction, _, _ := strings.Cut(strings.ReplaceAll(string(page), "\r\n", "\n"), marker)
	var reference strings.Builder
	for _, toolset := range append([]string{"delegate"}, optionalToolsets...) {
		fmt.Fprintf(&reference, "\n## Toolset `%s`\n", toolset)
		for _, tool := range listTools(t, toolset).Array() {
			if tool.Get("name").Str != "dsh_info" {
				describeTool(&reference, tool)
			}
		}
	}
	reference.WriteString("\n## With any toolset but `delegate`\n")
	describeTool(&reference, listTools(t, "usage").Get(`#(name=="dsh_info")`))
	matchFile(t, "../docs/tools.md", introduction+marker+reference.String())
}

func describeTool(page *strings.Builder, tool gjson.Result) {
	hint := "Changes state"
	if tool.Get("annotations.readOnlyHint").Bool() {
		hint = "Read-only"
	} else if tool.Get("annotations.destructiveHint").Bool() {
		hint = "Destructive"
	}
	fmt.Fprintf(page, "\n### `%s`\n\n%s *%s.*\n", tool.Get("name"), tool.Get("description"), hint)
	if schema := tool.Get("inputSchema"); len(schema.Get("properties").Map()) > 0 {
		page.WriteString("\n| Argument | Type | Meaning |\n|---|---|---|\n")
		describeArguments(page, "", schema)
	}
	if fields := slices.Sorted(maps.Keys(tool.Get("outputSchema.properties").Map())); fields != nil {
		fmt.Fprintf(page, "\nReply: `%s`.\n", strings.Join(fields, "`, `"))
	}
}

func describeArguments(page *strings.Builder, prefix string, schema gjson.Result) {
	for name, property := range schema.Get("properties").ForEach {
		kind := property.Get("type").Str
		switch {
		case property.Get("enum").Exists():
			kind = strings.NewReplacer("[", "", "]", "", `"`, "`", ",", ", ").Replace(property.Get("enum").Raw)
		case kind == "array":
			kind = "list of " + property.Get("items.type").Str + "s"
		case kind == "":
			kind = strings.NewReplacer("[", "", "]", "", `"`, "", ",", " or ").Replace(property.Get("anyOf.#.type").Raw)
		}
		if strings.Contains(schema.Get("required").Raw, name.Raw) {
			kind += "; required"
		}
		fmt.Fprintf(page, "| `%s%s` | %s | %s |\n", prefix, name.Str, kind, property.Get("description").Str)
		describeArguments(page, prefix+name.Str+"[].", property.Get("items"))
	}
}
