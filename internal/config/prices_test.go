package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestPricesAreReadAsPeopleWriteThem(t *testing.T) {
	const read = "map[my-4.1:{0.1 1 4 []}]"
	for settings, want := range map[string]string{
		`prices."my-4.1" = {hit = 0.1, miss = 1, output = 4}`:                   read,
		"[prices.\"My-4.1\"]\r\nHit = \"0.1\"\r\nmiss = \"$1\"\r\noutput = 4.0": read,
		`prices.my-4.1 = {hit = 0.1, miss = 1, output = 4}`:                     "in quotes",
		`prices.mine = {hit = 0.1, miss = 1}`:                                   "output",
		`prices.mine = {hit = -1, miss = 1, output = 4}`:                        "0 or more",
		"[prices]\nmax_running = 3":                                             "belongs above",
	} {
		home := t.TempDir()
		_ = os.Mkdir(filepath.Join(home, "dshmcp"), 0o700)
		if err := os.WriteFile(filepath.Join(home, "dshmcp", "config.toml"), []byte(settings), 0o600); err != nil {
			t.Fatal(err)
		}
		loaded, err := Load(home, func(string) string { return "" })
		if got := fmt.Sprint(loaded.Prices, err); !strings.Contains(got, want) {
			t.Errorf("%q gave %s", settings, got)
		}
	}
}
