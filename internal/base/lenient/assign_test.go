package lenient

import (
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
