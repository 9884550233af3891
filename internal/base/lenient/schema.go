package lenient

import (
	"reflect"
	"strings"
	"sync"
)

// Field is a struct field that has a JSON name.
type Field struct {
	Name  string
	Index []int
	Type  reflect.Type
	Tag   reflect.StructTag

	folded string
}

// Required reports whether the field must be given.
func (f Field) Required() bool { return f.Tag.Get("required") != "" }

// knownFields holds the fields of each type, since a plan asks for those of a task thousands of times.
var knownFields sync.Map

// Fields lists a struct's named fields, those of embedded structs included. Callers share the list.
func Fields(structure reflect.Type) (fields []Field) {
	if known, isKnown := knownFields.Load(structure); isKnown {
		return known.([]Field)
	}
	for _, field := range reflect.VisibleFields(structure) {
		if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); name != "" && name != "-" {
			fields = append(fields, Field{name, field.Index, field.Type, field.Tag, fold(name)})
		}
	}
	knownFields.Store(structure, fields)
	return fields
}

// Schema describes a type in JSON Schema. It has no defaults, bounds or unions:
// Codex strips the first two, so they belong in the doc tag, and model APIs refuse a union at the root.
func Schema(t reflect.Type) map[string]any { return schemaOf(t, "") }

func schemaOf(t reflect.Type, tag reflect.StructTag) map[string]any {
	switch t.Kind() {
	case reflect.Pointer:
		return schemaOf(t.Elem(), tag)
	case reflect.Bool:
		return map[string]any{"type": "boolean"}
	case reflect.Int, reflect.Int64:
		return map[string]any{"type": "integer"}
	case reflect.Float64:
		return map[string]any{"type": "number"}
	case reflect.String:
		if enum := tag.Get("enum"); enum != "" {
			return map[string]any{"type": "string", "enum": strings.Split(enum, ",")}
		}
		return map[string]any{"type": "string"}
	case reflect.Slice:
		return map[string]any{"type": "array", "items": schemaOf(t.Elem(), tag)}
	case reflect.Map:
		return map[string]any{"type": "object", "properties": map[string]any{}, "additionalProperties": true}
	case reflect.Struct:
		return objectSchema(t)
	default:
		return map[string]any{}
	}
}

func objectSchema(t reflect.Type) map[string]any {
	properties := map[string]any{}
	var required []string
	for _, field := range Fields(t) {
		property := schemaOf(field.Type, field.Tag)
		if doc := field.Tag.Get("doc"); doc != "" {
			property["description"] = doc
		}
		properties[field.Name] = property
		if field.Required() {
			required = append(required, field.Name)
		}
	}
	schema := map[string]any{"type": "object", "properties": properties}
	if required != nil {
		schema["required"] = required
	}
	return schema
}
