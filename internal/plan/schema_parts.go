package plan

import (
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// part is a compiled schema, or one within it. The library has resolved its references, of whatever kind.
type part = *jsonschema.Schema

// partsOf lists every part that a validation can reach. It refuses a schema whose references expand too far.
func partsOf(compiler *jsonschema.Compiler, document any) ([]part, error) {
	sizes := map[part]int{}
	for _, pointer := range append([]string{""}, entrances(document, "")...) {
		start, err := compiler.Compile(schemaLocation + "#" + pointer)
		if err != nil {
			return nil, errors.New(plainFault(err))
		}
		if expandedSize(start, sizes) > maxSchemaParts {
			return nil, fmt.Errorf("its references expand to more than %d parts", maxSchemaParts)
		}
	}
	parts := slices.Collect(maps.Keys(sizes))
	isLeft := map[part]bool{}
	for _, start := range parts {
		if leadsBack(start, isLeft) {
			return nil, errors.New("its references form a loop that never goes into the value")
		}
	}
	return parts, nil
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// entrances lists the JSON pointers of the parts to which no plain reference need lead:
// the definitions at the top, and those that a $dynamicRef may choose as it runs.
func entrances(value any, pointer string) (found []string) {
	switch value := value.(type) {
	case []any:
		for i, child := range value {
			found = append(found, entrances(child, pointer+"/"+strconv.Itoa(i))...)
		}
	case map[string]any:
		_, isDynamic := value["$dynamicAnchor"].(string)
		isDefinition := strings.HasPrefix(pointer, "/$defs/") && strings.Count(pointer, "/") == 2
		if isDynamic || isDefinition {
			found = append(found, pointer)
		}
		for _, key := range slices.Sorted(maps.Keys(value)) {
			found = append(found, entrances(value[key], pointer+"/"+url.PathEscape(pointerEscapes.Replace(key)))...)
		}
	}
	return found
}

// expandedSize counts the parts with their references written out. A recursive one counts once.
func expandedSize(p part, sizes map[part]int) int {
	if _, isBegun := sizes[p]; !isBegun {
		sizes[p] = 0
		size := 1
		for _, inner := range slices.Concat(partsForValue(p), partsForAnyMember(p), partsForOneMember(p)) {
			size = min(size+expandedSize(inner, sizes), maxSchemaParts+1)
		}
		sizes[p] = size
	}
	return sizes[p]
}

// leadsBack reports whether a part comes to be applied to the very value that it is judging.
func leadsBack(p part, isLeft map[part]bool) bool {
	if hasLeft, isEntered := isLeft[p]; isEntered {
		return !hasLeft
	}
	isLeft[p] = false
	for _, inner := range partsForValue(p) {
		if leadsBack(inner, isLeft) {
			return true
		}
	}
	isLeft[p] = true
	return false
}

// partsForValue are those that judge the same value as p.
func partsForValue(p part) []part {
	parts := partsAmong(p.Ref, p.RecursiveRef, p.Not, p.If, p.Then, p.Else)
	if p.DynamicRef != nil {
		parts = append(parts, p.DynamicRef.Ref)
	}
	return slices.Concat(parts, p.AllOf, p.AnyOf, p.OneOf, partsIn(p.DependentSchemas), partsIn(p.Dependencies))
}

// partsForAnyMember are those that may judge every item or property of p's value.
func partsForAnyMember(p part) []part {
	parts := partsAmong(p.Items, p.Items2020, p.AdditionalItems, p.UnevaluatedItems, p.Contains,
		p.AdditionalProperties, p.UnevaluatedProperties, p.PropertyNames)
	return append(parts, partsIn(p.PatternProperties)...)
}

// partsForOneMember are those that judge an item by its place, or a property by its name.
func partsForOneMember(p part) []part {
	places, _ := p.Items.([]part)
	return slices.Concat(places, p.PrefixItems, partsIn(p.Properties))
}

func partsAmong(values ...any) (parts []part) {
	for _, value := range values {
		if p, _ := value.(part); p != nil {
			parts = append(parts, p)
		}
	}
	return parts
}

// partsIn keeps one order, so that a recursive schema always counts the same.
func partsIn[Key comparable, Value any](members map[Key]Value) (parts []part) {
	for _, member := range members {
		parts = append(parts, partsAmong(member)...)
	}
	slices.SortFunc(parts, func(a, b part) int { return strings.Compare(a.Location, b.Location) })
	return parts
}
