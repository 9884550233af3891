package web

import (
	"testing"

	"dshmcp/actors/status"
)

func TestACancelTellsTheTrueEnding(t *testing.T) {
	for want, endings := range map[string][]status.Status{
		"DSH has been asked to stop it.": nil,
		"It was cancelled.":              {status.Cancelled, status.Cancelled},
		"It had already ended as completed, so nothing was cancelled.":          {status.Completed},
		"Some of its work had already ended as failed. The rest was cancelled.": {status.Failed, status.Cancelled},
	} {
		if got := wordEndings(endings); got != want {
			t.Errorf("%v gave %q, want %q", endings, got, want)
		}
	}
}
