package models

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
)

func TestFindModel(t *testing.T) {
	var catalog Catalog
	err := json.Unmarshal([]byte(`{"providers":[
		{"id":"direct","models":[{"id":"flash","reasoning":{"efforts":[{"id":"high"}]}},{"id":"pro"}]},
		{"id":"router","models":[{"id":"pro"},{"id":"vendor/big"}]}]}`), &catalog)
	if err != nil {
		t.Fatal(err)
	}
	for choice, want := range map[logtail.Route]string{
		{Model: "FLASH"}:                        "{direct flash }",
		{ReasoningEffort: "High"}:               "{direct flash high}",
		{Model: "router/pro"}:                   "{router pro }",
		{Model: "pro", Provider: "direct"}:      "{direct pro }",
		{Model: "vendor/big"}:                   "{router vendor/big }",
		{Model: "pro"}:                          "ambiguous; give provider, for one of direct/pro, router/pro",
		{Model: "flash", Provider: "router"}:    "use one of direct/flash, direct/pro",
		{Model: "flash", ReasoningEffort: "no"}: "use one of [high]",
	} {
		route, err := catalog.Find(choice, logtail.Route{Provider: "direct", Model: "flash"})
		got := fmt.Sprint(route)
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, want) {
			t.Errorf("%v gives %s, want %s", choice, got, want)
		}
	}
}

func TestHugeCatalogIsCutAndSaysSo(t *testing.T) {
	catalog := Catalog{Providers: []bridge.Provider{{ID: "few", Models: make([]bridge.Model, 2)}, {ID: "many", Models: slices.Repeat([]bridge.Model{{ID: "model"}}, 5000)}}}.Fit(4000)
	if kept := len(catalog.Providers[1].Models); len(reply.Encode(catalog)) > 4000 || len(catalog.Providers[0].Models) != 2 || kept == 0 || kept+catalog.Omitted != 5000 {
		t.Errorf("the catalog is %s", reply.Encode(catalog))
	}
}

func TestABudgetInDollarsNeedsAPrice(t *testing.T) {
	route := &logtail.Route{Provider: "local", Model: "Mine"}
	if err := new(Picker).CheckPriced(t.Context(), route, nil); err == nil || !strings.Contains(err.Error(), `prices."Mine"`) {
		t.Errorf("with no price: %v", err)
	}
	if err := new(Picker).CheckPriced(t.Context(), route, prices.Table{"mine": {}}); err != nil {
		t.Error(err)
	}
}
