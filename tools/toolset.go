package tools

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"dshmcp/internal/base/lenient"
	"dshmcp/internal/reply"
)

var optionalToolsets = []string{"workspace", "session", "files", "shell", "agentTools", "usage"}

// group is tools of one toolset that need the same service of DSH.
type group struct {
	server  *Server
	toolset string
	// needs is a key of dsh_info's harnessServices.
	needs string
}

// offering is one tool of an optional toolset.
type offering struct {
	group
	name string
}

// list notes a tool for dsh_info, and reports whether to register it.
func (g group) list(name string) bool {
	g.server.offers = append(g.server.offers, offering{g, name})
	return g.server.serves(g.toolset)
}

// offer adds a tool that is one method of the driver, if its toolset is on. One that only looks starts no DSH.
func offer[Args, Reply any](
	g group, name, description string, does effect, method func(context.Context, Args) (Reply, error),
) {
	if g.list(name) {
		addStructured(g.server, name, description, does, func(ctx context.Context, _ *call, args Args) (Reply, error) {
			if !does.readOnly {
				if err := g.server.service.Starter().NeedDSH(ctx); err != nil {
					return *new(Reply), err
				}
			}
			return method(ctx, args)
		})
	}
}

// addStructured is addTool with an output schema, and with the reply as structured content too.
func addStructured[Args, Reply any](
	s *Server, name, description string, does effect, handle func(context.Context, *call, Args) (Reply, error),
) {
	addTool(s, name, description, does, func(ctx context.Context, c *call, args Args) (any, error) {
		value, err := handle(ctx, c, args)
		if err != nil {
			return nil, err
		}
		encoded := reply.Encode(value)
		result := mcp.NewToolResultStructured(json.RawMessage(encoded), string(encoded))
		if outcome, ok := any(value).(interface{ Failed() bool }); ok {
			result.IsError = outcome.Failed()
		}
		return result, nil
	})
	added := s.mcp.GetTool(name)
	added.Tool.RawOutputSchema = reply.Encode(outputSchema(reflect.TypeFor[Reply]()))
	s.mcp.AddTool(added.Tool, added.Handler)
}

// inputSchema adds to the plain schema the types that a field's anyOf tag lists.
func inputSchema(args reflect.Type) object {
	schema := lenient.Schema(args)
	for _, field := range lenient.Fields(args) {
		if kinds := field.Tag.Get("anyOf"); kinds != "" {
			schema["properties"].(object)[field.Name].(object)["anyOf"] = alternatives(kinds)
		}
	}
	return schema
}

// outputSchema names a reply's top-level fields and their types. Every client pays for it, so it goes no deeper.
func outputSchema(reply reflect.Type) object {
	properties := object{}
	for _, field := range lenient.Fields(reply) {
		kind, _ := lenient.Schema(field.Type)["type"].(string)
		switch kinds := field.Tag.Get("anyOf"); {
		case kinds != "":
			properties[field.Name] = object{"anyOf": alternatives(kinds)}
		case field.Type.Kind() == reflect.Pointer && !strings.Contains(field.Tag.Get("json"), ",omit"):
			properties[field.Name] = object{"anyOf": alternatives(kind + ",null")}
		default:
			properties[field.Name] = object{"type": kind}
		}
	}
	return object{"type": "object", "properties": properties}
}

// alternatives spells a union out, since some model APIs refuse a list as a type.
func alternatives(kinds string) (schemas []object) {
	for kind := range strings.SplitSeq(kinds, ",") {
		schemas = append(schemas, object{"type": kind})
	}
	return schemas
}
