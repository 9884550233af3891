package stall

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestOnlyAStepThatOutlastsThePatienceIsTold(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var told []string
		ctx := Listen(t.Context(), time.Minute, func(step string) { told = append(told, step) })
		for step, lasts := range map[string]time.Duration{"quick": time.Second, "stuck": time.Hour} {
			end := Watch(ctx, step)
			time.Sleep(lasts)
			end()
		}
		if !slices.Equal(told, []string{"stuck", ""}) {
			t.Errorf("told %q", told)
		}
	})
}
