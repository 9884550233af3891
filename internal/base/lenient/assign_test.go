package lenient

import (
	"slices"
	"strings"
	"testing"
)

func TestOnlyProseMayBeLong(t *testing.T) {
	type arguments struct {
		Prose string   `json:"prose"`
		ID    *string  `json:"id" trim:"yes"`
		Mode  string   `json:"mode" enum:"a,b"`
		IDs   []string `json:"ids" split:"yes"`
		Inner struct{} `json:"inner"`
	}
	long := "[" + strings.Repeat("0,", maxShortText) + "0]"
	for _, name := range []string{"prose", "id", "mode", "ids", "inner", long} {
		err := Decode(&arguments{}, map[string]any{name: long})
		if refused := err != nil && strings.Contains(err.Error(), "over the limit"); refused == (name == "prose") {
			t.Errorf("%.10s gave %.200v", name, err)
		}
	}
}

func TestAListInOneTextIsDividedOrRefused(t *testing.T) {
	type arguments struct {
		Globs []string `json:"globs" entries:"words"`
	}
	for given, want := range map[any][]string{
		"a/":                  {"a/"},
		"a/, *.{b,{c,d}},":    {"a/", "*.{b,{c,d}}"},
		"my a/\r\n\r\n- b/\n": {"my a/", "b/"},
		`["a b", 3.10]`:       {"a b", "3.10"},
		7.0:                   {"7"},
		3.1:                   nil,
		"a/ b/":               nil,
		"a，b":                 nil,
		"['a','b']":           nil,
	} {
		var got arguments
		err := Decode(&got, map[string]any{"globs": given})
		if !slices.Equal(got.Globs, want) || (err != nil) != (want == nil) {
			t.Errorf("%#v gave %q and %v, want %q", given, got.Globs, err, want)
		}
	}
}

func TestTextsThatHoldValuesShareOneLimit(t *testing.T) {
	var arguments struct {
		Lists [][]string `json:"lists"`
	}
	list := "[" + strings.Repeat("1,", maxValuesInText/2) + "1]"
	err := Decode(&arguments, map[string]any{"lists": []any{list, list}})
	if err == nil || !strings.Contains(err.Error(), "with lists[1], ") {
		t.Errorf("the error is %v", err)
	}
}
