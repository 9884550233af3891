// Package lenient fills typed fields from values as models send them and people
// type them. It takes what is unambiguous, and otherwise names the field and what it allows.
//
// Fields are described by tags: json (the name), doc, required, enum, min, max
// and trim (spaces around text mean nothing). For lists, split takes text with
// commas or spaces, entries takes text with commas or lines, and verbatim takes any
// text as one item. A required pointer may be empty.
package lenient

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// maxShortText bounds a name, or a list or object that is written out as text, which decoding makes many times larger.
const maxShortText = 1 << 20

const maxValuesInText = 250_000

// FieldError is a value that was refused.
type FieldError struct {
	// Path leads to the value, in the keys as they were given and the indexes of lists.
	Path []string
	error
}

// within adds a step to the front of an error's path.
func within(step string, err error) error {
	var inner *FieldError
	if !errors.As(err, &inner) {
		inner = &FieldError{error: err}
	}
	inner.Path = slices.Insert(inner.Path, 0, step)
	return inner
}

// truths are the words for true and false, YAML's among them.
var truths = map[string]bool{
	"true": true, "t": true, "yes": true, "y": true, "on": true, "1": true,
	"false": false, "f": false, "no": false, "n": false, "off": false, "0": false,
}

// Decode fills the struct that target points to from a decoded JSON object, or from nil.
func Decode(target, object any) error {
	if object == nil {
		object = map[string]any{}
	}
	return Assign("", reflect.ValueOf(target).Elem(), "", object)
}

// Assign sets one field. A nil value leaves it as it is.
func Assign(name string, field reflect.Value, tag reflect.StructTag, value any) error {
	return new(decoding).assign(name, field, tag, value)
}

// decoding is one call of Decode or Assign.
type decoding struct {
	// valuesInText counts what the lists and objects that came as text may hold.
	valuesInText int
}

// countValuesIn keeps many texts, each short enough, from growing to gigabytes together.
func (d *decoding) countValuesIn(name, text string) error {
	for _, mark := range []string{",", "\n", "[", "{"} {
		d.valuesInText += strings.Count(text, mark)
	}
	if d.valuesInText > maxValuesInText {
		return fmt.Errorf("with %s, the lists and objects given as text are over the limit of %d values",
			name, maxValuesInText)
	}
	return nil
}

func (d *decoding) assign(name string, field reflect.Value, tag reflect.StructTag, value any) error {
	if value == nil {
		return nil
	}
	text, isText := value.(string)
	text = strings.TrimSpace(text)
	if len(text) > maxShortText && !takesLongText(field.Type(), tag) {
		return fmt.Errorf("%s is a text of %d bytes, over the limit of %d", name, len(text), maxShortText)
	}
	holdsValues := slices.Contains([]reflect.Kind{reflect.Slice, reflect.Map, reflect.Struct}, field.Kind())
	if isText && holdsValues {
		if err := d.countValuesIn(name, text); err != nil {
			return err
		}
	}
	switch field.Kind() {
	case reflect.Pointer:
		if isText && text == "" && field.Type().Elem().Kind() != reflect.String {
			return nil
		}
		field.Set(reflect.New(field.Type().Elem()))
		return d.assign(name, field.Elem(), tag, value)
	case reflect.Interface:
		field.Set(reflect.ValueOf(value))
	case reflect.String:
		return assignString(name, field, tag, value)
	case reflect.Bool:
		truth, isKnown := truths[strings.ToLower(strings.TrimSpace(fmt.Sprint(value)))]
		if !isKnown {
			return fmt.Errorf("%s must be true or false, not %s", name, quote(value))
		}
		field.SetBool(truth)
	case reflect.Int, reflect.Int64:
		return assignInt(name, field, tag, value)
	case reflect.Float64:
		return assignAmount(name, field, value)
	case reflect.Slice:
		return d.assignList(name, field, tag, value)
	case reflect.Map, reflect.Struct:
		object, ok := value.(map[string]any)
		if !ok && (!isText || json.Unmarshal([]byte(text), &object) != nil) {
			return fmt.Errorf("%s must be an object, not %s", cmp.Or(name, "arguments"), quote(value))
		}
		if field.Kind() == reflect.Struct {
			return d.assignStruct(name, field, object)
		}
		field.Set(reflect.ValueOf(object))
	default:
		return fmt.Errorf("%s has a type that cannot be set: %s", name, field.Type())
	}
	return nil
}

// takesLongText reports whether a field holds prose, whose limit is for its user to set.
func takesLongText(field reflect.Type, tag reflect.StructTag) bool {
	if field.Kind() == reflect.Pointer {
		field = field.Elem()
	}
	isProse := field.Kind() == reflect.String && tag.Get("trim") == "" && tag.Get("enum") == ""
	return isProse || field.Kind() == reflect.Interface
}

func assignString(name string, field reflect.Value, tag reflect.StructTag, value any) error {
	var text string
	switch value := value.(type) {
	case string:
		text = value
	case float64:
		if tag.Get("entries") != "" && value != math.Trunc(value) {
			return fmt.Errorf("%s is the number %v, which has lost any zeros at its end; put it in quotes", name, value)
		}
		text = strconv.FormatFloat(value, 'f', -1, 64)
	case int64, bool, json.Number:
		text = fmt.Sprint(value)
	default:
		return fmt.Errorf("%s must be text, not %s; put it in quotes", name, quote(value))
	}
	if tag.Get("trim") != "" || tag.Get("enum") != "" {
		text = strings.TrimSpace(text)
	}
	if allowed := strings.Split(tag.Get("enum"), ","); allowed[0] != "" && text != "" {
		i := slices.IndexFunc(allowed, func(option string) bool { return fold(option) == fold(text) })
		if i < 0 {
			return fmt.Errorf("%s must be one of %s, not %s", name, strings.Join(allowed, ", "), quote(value))
		}
		text = allowed[i]
	}
	field.SetString(text)
	return nil
}

func assignInt(name string, field reflect.Value, tag reflect.StructTag, value any) error {
	const largestExact = 1 << 53
	least, most := bound(tag, "min", 0), bound(tag, "max", largestExact)
	text := strings.TrimSpace(fmt.Sprint(value))
	number, err := strconv.ParseFloat(text, 64)
	// 5.000 is five in one country, and five thousand in the next.
	isAmbiguous := strings.HasSuffix(text, ".000")
	if err != nil || isAmbiguous || number != math.Trunc(number) || number < float64(least) || number > float64(most) {
		allowed := fmt.Sprintf("from %d to %d", least, most)
		if most == largestExact {
			allowed = fmt.Sprintf("of %d or more", least)
		}
		return fmt.Errorf("%s must be a whole number %s, not %s", name, allowed, quote(value))
	}
	field.SetInt(int64(number))
	return nil
}

// assignAmount takes dollars, with or without their sign.
func assignAmount(name string, field reflect.Value, value any) error {
	amount, err := strconv.ParseFloat(strings.Trim(fmt.Sprint(value), "$ "), 64)
	if err != nil || amount < 0 || math.IsNaN(amount) || math.IsInf(amount, 0) {
		return fmt.Errorf("%s must be a number of 0 or more, such as 2.50, not %s", name, quote(value))
	}
	field.SetFloat(amount)
	return nil
}

func bound(tag reflect.StructTag, key string, otherwise int64) int64 {
	if limit, err := strconv.ParseInt(tag.Get(key), 10, 64); err == nil {
		return limit
	}
	return otherwise
}

func (d *decoding) assignStruct(name string, target reflect.Value, object map[string]any) error {
	prefix := strings.TrimPrefix(name+".", ".")
	fields := Fields(target.Type())
	given := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		if len(key) > maxShortText {
			return fmt.Errorf("the name of an argument is over the limit of %d bytes", maxShortText)
		}
		folded := fold(key)
		i := slices.IndexFunc(fields, func(field Field) bool { return field.folded == folded })
		if i < 0 {
			names := make([]string, len(fields))
			for i, field := range fields {
				names[i] = field.Name
			}
			return within(key, fmt.Errorf("unknown argument %s; the arguments are [%s]",
				quote(prefix+key), strings.Join(names, ", ")))
		}
		field := fields[i]
		if object[key] == nil || !field.Required() && isFiller(field, object[key]) {
			// A list that was left blank is empty, which is not the same as left out.
			if field.Tag.Get("entries") != "" && given[field.Name] == "" {
				target.FieldByIndex(field.Index).Set(reflect.MakeSlice(field.Type, 0, 0))
			}
			continue
		}
		if other := given[field.Name]; other != "" {
			return within(key, fmt.Errorf("%s%s is given twice, as %.80s and %.80s; keep one", prefix, field.Name, other, key))
		}
		given[field.Name] = key
		if err := d.assign(prefix+field.Name, target.FieldByIndex(field.Index), field.Tag, object[key]); err != nil {
			return within(key, err)
		}
	}
	for _, field := range fields {
		value := target.FieldByIndex(field.Index)
		blank := value.Kind() == reflect.String && strings.TrimSpace(value.String()) == "" ||
			value.Kind() == reflect.Slice && value.Len() == 0
		if field.Required() && (given[field.Name] == "" || blank) {
			return fmt.Errorf("%s%s is required and must not be empty", prefix, field.Name)
		}
	}
	return nil
}

// isFiller reports whether a value is what a model writes for an argument that it means to
// leave out: an empty one, where the field gives it no meaning of its own.
func isFiller(field Field, value any) bool {
	kind := field.Type.Kind()
	if kind == reflect.Pointer {
		kind = field.Type.Elem().Kind()
	}
	if kind == reflect.Interface {
		return false
	}
	switch value := value.(type) {
	case string:
		return kind != reflect.String && strings.TrimSpace(value) == ""
	case []any:
		return kind != reflect.Slice && len(value) == 0
	case float64:
		return value == 0 && bound(field.Tag, "min", 0) > 0
	}
	return false
}

var separators = strings.NewReplacer("_", "", "-", "")

// fold makes session_id, SessionID and sessionId one name.
func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

func quote(value any) string {
	const longest = 80
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false) // which would make some texts six times as long
	_ = encoder.Encode(value)    // it was decoded from JSON or the like
	text := strings.TrimSpace(encoded.String())
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
