// Package prices estimates what model calls cost.
package prices

import (
	"maps"
	"math"
	"slices"
	"strings"

	"dshmcp/logtail"
)

// Price is in US dollars for a million tokens.
type Price struct {
	// Hit is for input that the provider had cached, and Miss for the rest.
	Hit    float64 `json:"hit"`
	Miss   float64 `json:"miss"`
	Output float64 `json:"output"`
	// PeakHours are those, in UTC, in which it is doubled.
	PeakHours []int `json:"peakHours,omitempty"`
}

// Table has prices by a model's id, or by provider/id, in lower case.
type Table map[string]Price

// deepSeekPeak holds only on Chinese working days. It is counted on every day, so that an estimate errs high.
var deepSeekPeak = []int{1, 2, 3, 6, 7, 8, 9}

// shipped are DeepSeek's, as published in December 2026. docs/plans.md repeats them.
var shipped = Table{
	"deepseek-flash":    {Hit: 0.003, Miss: 0.15, Output: 0.60, PeakHours: deepSeekPeak},
	"deepseek-v4-flash": {Hit: 0.003, Miss: 0.15, Output: 0.60, PeakHours: deepSeekPeak},
	"deepseek-v4-pro":   {Hit: 0.022, Miss: 0.66, Output: 1.98, PeakHours: deepSeekPeak},
}

// With returns the shipped prices, with the user's own added or in their place.
func With(own Table) Table {
	all := maps.Clone(shipped)
	maps.Copy(all, own)
	return all
}

// Of finds a model's price.
func (t Table) Of(route logtail.Route) (price Price, found bool) {
	if price, found = t[strings.ToLower(route.Provider+"/"+route.Model)]; !found {
		price, found = t[strings.ToLower(route.Model)]
	}
	return price, found
}

// Cost is what some calls are thought to have cost.
type Cost struct {
	USD float64 `json:"usd"`
	// Estimate is always set. The provider's bill is what counts.
	Estimate bool `json:"estimate"`
	// Unpriced are the models whose calls are left out.
	Unpriced []string `json:"unpriced,omitempty"`
}

// Plus drops the noise of binary fractions, and nothing that a token could cost.
func (c Cost) Plus(other Cost) Cost {
	unpriced := slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Unpriced, other.Unpriced))))
	return Cost{USD: math.Round((c.USD+other.USD)*1e10) / 1e10, Estimate: true, Unpriced: unpriced}
}

// Cost counts what was written to the provider's cache as input that it did not have.
func (t Table) Cost(billed ...logtail.Billed) Cost {
	total := Cost{Estimate: true}
	for _, part := range billed {
		price, isPriced := t.Of(part.Route)
		dollars := (float64(part.CacheRead)*price.Hit + float64(part.UncachedInput+part.CacheWrite)*price.Miss +
			float64(part.Output)*price.Output) / 1e6
		if slices.Contains(price.PeakHours, part.Hour) {
			dollars *= 2
		}
		cost := Cost{USD: dollars}
		if !isPriced && part.Total > 0 {
			cost.Unpriced = []string{part.Route.Model}
		}
		total = total.Plus(cost)
	}
	return total
}
