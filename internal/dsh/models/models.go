// Package models knows which models DSH can route to, and picks one for a request.
package models

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/singleflight"

	"dshmcp/internal/dsh/bridge"
	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/reply"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// Picker chooses from DSH's catalog, by a name or by the saved preference.
type Picker struct {
	plugin bridge.Plugin
	store  *persistence.Store
	// catalogs lets a burst of delegations that name a model share one call to DSH.
	catalogs singleflight.Group
}

// NewPicker asks nothing until it is used.
func NewPicker(plugin bridge.Plugin, store *persistence.Store) *Picker {
	return &Picker{plugin: plugin, store: store}
}

// Catalog is the models that DSH can route to.
type Catalog struct {
	Default logtail.Route `json:"default"`
	// Preference is the saved choice for new tasks.
	Preference *logtail.Route    `json:"preference,omitempty"`
	Providers  []bridge.Provider `json:"providers"`
	Failures   []json.RawMessage `json:"failures"`
	// Omitted counts the models that were cut to fit the reply.
	Omitted int `json:"omittedModels,omitempty"`
}

// Catalog asks DSH for its catalog.
func (p *Picker) Catalog(ctx context.Context) (Catalog, error) {
	shared, err, _ := p.catalogs.Do("", func() (any, error) { return p.askForCatalog(context.WithoutCancel(ctx)) })
	if err != nil {
		return Catalog{}, err
	}
	catalog := shared.(bridge.Catalog)
	preference, err := p.Preference(ctx)
	return Catalog{
		Default: catalog.Default, Preference: preference,
		Providers: reply.OrEmpty(slices.Clone(catalog.Providers)), Failures: reply.OrEmpty(catalog.Failures),
	}, err
}

func (p *Picker) askForCatalog(ctx context.Context) (bridge.Catalog, error) {
	var doubt bridge.Doubt
	for {
		catalog, err := p.plugin.Catalog(ctx)
		doubt = doubt.After(err, time.Now())
		if !doubt.CallsForResend(err, time.Now()) {
			return catalog, err
		}
		time.Sleep(bridge.ResendInterval)
	}
}

// Fit drops models from the longest lists until the catalog is within a limit.
func (c Catalog) Fit(limit int) Catalog {
	for len(reply.Encode(c)) > limit && len(c.Providers) > 0 {
		longest := slices.MaxFunc(c.Providers, func(a, b bridge.Provider) int { return len(a.Models) - len(b.Models) })
		i := slices.IndexFunc(c.Providers, func(p bridge.Provider) bool { return p.ID == longest.ID })
		if len(longest.Models) == 0 {
			c.Providers, c.Failures = slices.Delete(c.Providers, i, i+1), c.Failures[:0]
			continue
		}
		kept := len(longest.Models) * 9 / 10
		c.Omitted += len(longest.Models) - kept
		c.Providers[i].Models = longest.Models[:kept]
	}
	return c
}

// Preference returns the saved choice for new tasks, or nil.
func (p *Picker) Preference(ctx context.Context) (preference *logtail.Route, err error) {
	stored, err := p.store.Preference(ctx, persistence.ModelPreference)
	_ = json.Unmarshal([]byte(stored), &preference) // an empty text is no preference
	return preference, err
}

// SetPreference checks a choice against DSH's catalog and saves it. An empty choice clears it.
func (p *Picker) SetPreference(ctx context.Context, choice logtail.Route) (*logtail.Route, error) {
	if choice == (logtail.Route{}) {
		return nil, p.store.SetPreference(ctx, persistence.ModelPreference, "")
	}
	catalog, err := p.Catalog(ctx)
	if err != nil {
		return nil, err
	}
	route, err := catalog.Find(choice, *cmp.Or(catalog.Preference, &catalog.Default))
	if err != nil {
		return nil, err
	}
	return &route, p.store.SetPreference(ctx, persistence.ModelPreference, string(reply.Encode(route)))
}

// ForRequest returns the model to pick for a request, or nil to leave the session's as it is.
func (p *Picker) ForRequest(
	ctx context.Context, choice, current logtail.Route, isNew bool,
) (*logtail.Route, error) {
	whose := ""
	if isNew && choice.Model == "" {
		preference, err := p.Preference(ctx)
		if err != nil {
			return nil, err
		}
		if preference != nil {
			current, whose = *preference, "the saved preference (dshmcp model) no longer works: "
			if choice != (logtail.Route{}) {
				whose = ""
			} else {
				choice = *preference
			}
		}
	}
	if choice == (logtail.Route{}) {
		return nil, nil
	}
	catalog, err := p.Catalog(ctx)
	if errors.Is(err, bridge.ErrNoHost) || errors.Is(err, bridge.ErrInDoubt) {
		return nil, fmt.Errorf("%w. This call sent nothing", err)
	} else if err != nil {
		return nil, err
	}
	route, err := catalog.Find(choice, cmp.Or(current, catalog.Default))
	if err != nil {
		return nil, fmt.Errorf("%s%w", whose, err)
	}
	return &route, nil
}

// Find returns the one model that a choice names, in the catalog's spelling.
// A choice with no model keeps that of current. DSH itself accepts any model id.
func (c Catalog) Find(choice, current logtail.Route) (logtail.Route, error) {
	if choice.Model == "" {
		choice.Model, choice.Provider = current.Model, cmp.Or(choice.Provider, current.Provider)
	}
	type candidate struct {
		provider string
		bridge.Model
	}
	var all, matches []string
	var match candidate
	for _, provider := range c.Providers {
		for _, model := range provider.Models {
			name := provider.ID + "/" + model.ID
			all = append(all, name)
			named := strings.EqualFold(choice.Model, model.ID) || strings.EqualFold(choice.Model, name)
			if named && (choice.Provider == "" || strings.EqualFold(choice.Provider, provider.ID)) {
				matches, match = append(matches, name), candidate{provider.ID, model}
			}
		}
	}
	given := strings.TrimPrefix(choice.Provider+"/"+choice.Model, "/")
	switch {
	case len(matches) == 0:
		return choice, fmt.Errorf("model %q is not in DSH's catalog; use one of %s", reply.Clip(given, 100),
			reply.Clip(strings.Join(all, ", "), 2000))
	case len(matches) > 1:
		return choice, fmt.Errorf("model %q is ambiguous; give provider, for one of %s", given, strings.Join(matches, ", "))
	}
	route := logtail.Route{Provider: match.provider, Model: match.ID}
	if choice.ReasoningEffort == "" {
		return route, nil
	}
	var efforts []string
	if match.Reasoning != nil {
		for _, effort := range match.Reasoning.Efforts {
			efforts = append(efforts, effort.ID)
			if strings.EqualFold(effort.ID, choice.ReasoningEffort) {
				route.ReasoningEffort = effort.ID
				return route, nil
			}
		}
	}
	return route, fmt.Errorf("reasoningEffort %q is not one that %s has; omit it, or use one of [%s]",
		reply.Clip(choice.ReasoningEffort, 100), matches[0], strings.Join(efforts, ", "))
}

// ForNewTask finds a model by name or, with none, the saved preference. It is nil for DSH's default.
func (p *Picker) ForNewTask(ctx context.Context, model, effort string) (*logtail.Route, error) {
	return p.ForRequest(ctx, logtail.Route{Model: model, ReasoningEffort: effort}, logtail.Route{}, true)
}

// CheckPriced refuses a model that a budget in dollars could not hold. A nil route stands for DSH's default.
func (p *Picker) CheckPriced(ctx context.Context, route *logtail.Route, own prices.Table) error {
	if route == nil {
		catalog, err := p.Catalog(ctx)
		if err != nil {
			return err
		}
		route = &catalog.Default
	}
	if _, isPriced := prices.With(own).Of(*route); !isPriced {
		return fmt.Errorf("maxCost needs a price for the model %[1]q, and there is none. Use maxTokens, or add to config.toml "+
			"its dollars for a million tokens: prices.%[1]q = {hit = 0.1, miss = 1, output = 4}", route.Model)
	}
	return nil
}
