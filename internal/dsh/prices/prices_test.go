package prices

import (
	"fmt"
	"testing"

	"dshmcp/logtail"
)

func TestACostFollowsTheModelAndTheHour(t *testing.T) {
	million := logtail.Tokens{UncachedInput: 6e5, CacheWrite: 4e5, CacheRead: 1e6, Output: 1e6, Total: 3e6}
	table := With(Table{"deepseek-v4-pro": {Hit: 1, Miss: 2, Output: 4}, "cheap/deepseek-flash": {}})
	for _, c := range []struct {
		provider, model string
		hour            int
		want            string
	}{
		{"deepseek", "deepseek-flash", 0, "{0.753 true []}"},
		{"deepseek", "DeepSeek-Flash", 1, "{1.506 true []}"},
		{"deepseek", "deepseek-flash", 4, "{0.753 true []}"},
		{"deepseek", "deepseek-flash", 9, "{1.506 true []}"},
		{"deepseek", "deepseek-flash", 10, "{0.753 true []}"},
		{"deepseek", "deepseek-v4-pro", 2, "{7 true []}"},
		{"cheap", "deepseek-flash", 2, "{0 true []}"},
		{"other", "unknown", 2, "{0 true [unknown]}"},
	} {
		billed := logtail.Billed{Route: logtail.Route{Provider: c.provider, Model: c.model}, Hour: c.hour, Tokens: million}
		if got := fmt.Sprint(table.Cost(billed)); got != c.want {
			t.Errorf("%+v gave %s", c, got)
		}
	}
}
