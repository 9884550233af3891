package config

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"dshmcp/internal/base/lenient"
)

type setting struct {
	key   string
	tag   reflect.StructTag
	value reflect.Value
}

func (c *Config) settings() (settings []setting) {
	for field, value := range reflect.ValueOf(c).Elem().Fields() {
		if key := field.Tag.Get("key"); key != "" {
			settings = append(settings, setting{key, field.Tag, value})
		}
	}
	return settings
}

// variables are the setting's names in the environment; a later one wins.
func (s setting) variables() []string {
	own := "DSHMCP_" + strings.ToUpper(strings.ReplaceAll(s.key, ".", "_"))
	switch inherited := s.tag.Get("env"); inherited {
	case "-":
		return nil
	case "":
		return []string{own}
	default:
		return []string{inherited, own}
	}
}

// answersTo also takes a key in camelCase, as dsh-as-mcp spells it, unless the plugin reads the setting too.
func (s setting) answersTo(key string) bool {
	return strings.EqualFold(s.key, key) || s.tag.Get("env") != "-" && strings.EqualFold(strings.ReplaceAll(s.key, "_", ""), strings.ReplaceAll(key, "_", ""))
}

func (s setting) assign(value any) error {
	line, isText := value.(string)
	if !isText || s.tag.Get("commandLine") == "" {
		return lenient.Assign(s.key, s.value, s.tag, value)
	}
	words, err := SplitCommand(line)
	if err != nil {
		return fmt.Errorf("%s %w", s.key, err)
	}
	s.value.Set(reflect.ValueOf(words))
	return nil
}

// takesTable reports whether a table under this key is one setting's value, and not a group of settings.
func (c *Config) takesTable(key string) bool {
	return slices.ContainsFunc(c.settings(), func(s setting) bool {
		return s.value.Kind() == reflect.Map && s.answersTo(key)
	})
}

// Set changes one setting, and notes where the value came from.
func (c *Config) Set(key string, value any, source string) error {
	var keys []string
	for _, s := range c.settings() {
		if s.answersTo(key) {
			c.sources[s.key] = source
			if s.key == pricesKey {
				return cmp.Or(s.assign(value), c.readPrices())
			}
			return cmp.Or(s.assign(value), c.checkVariables(s))
		}
		keys = append(keys, s.key)
	}
	return fmt.Errorf("unknown setting %q; the settings are %s", key, strings.Join(keys, ", "))
}

// Setting is a value in force.
type Setting struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`
	Source string `json:"source"`
}

// Effective lists every setting. One tagged secret shows only whether it is set.
func (c *Config) Effective() (effective []Setting) {
	for _, s := range c.settings() {
		value := s.value.Interface()
		if s.tag.Get("secret") != "" && !s.value.IsZero() {
			value = "(set)"
		}
		effective = append(effective, Setting{s.key, value, cmp.Or(c.sources[s.key], "default")})
	}
	return effective
}
