//go:build linux

package main

import (
	"context"
	"testing"
	"time"
)

// Each group checks the answers that it gets, so a tiny run shows that it still measures the product.
// It judges no time.
func TestEveryGroupRuns(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Minute)
	defer cancel()
	trial := bench{scale: 0.02, rounds: 1}
	if err := trial.run(ctx, ""); err != nil {
		t.Fatal(err)
	}
}
