package config

import (
	"fmt"
	"strings"

	"dshmcp/internal/base/lenient"
	"dshmcp/internal/dsh/prices"
)

const pricesKey = "prices"

// readPrices turns that setting into Prices. All three figures are required, since a missing one would count as free.
func (c *Config) readPrices() error {
	c.Prices = prices.Table{}
	for model, given := range c.GivenPrices {
		var price struct {
			Hit    *float64 `json:"hit" required:"yes"`
			Miss   *float64 `json:"miss" required:"yes"`
			Output *float64 `json:"output" required:"yes"`
		}
		if _, isTable := given.(map[string]any); !isTable {
			return fmt.Errorf("prices.%s must be {hit, miss, output}; a setting belongs above [prices]", model)
		}
		if err := lenient.Decode(&price, given); err != nil {
			return fmt.Errorf("prices.%s (put a name with a dot in quotes): %w", model, err)
		}
		c.Prices[strings.ToLower(strings.TrimSpace(model))] = prices.Price{Hit: *price.Hit, Miss: *price.Miss, Output: *price.Output}
	}
	return nil
}
