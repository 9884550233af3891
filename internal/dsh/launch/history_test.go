package launch

import (
	"slices"
	"testing"
	"time"
)

// pauses plays starts, each as soon as it is allowed, and returns the minutes before each.
func pauses(starts int, boots bool) (minutes []int) {
	var h history
	now := time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
	for range starts {
		waited := 0
		for ; h.pause(now) != nil; waited++ {
			now = now.Add(time.Minute)
		}
		minutes = append(minutes, waited)
		h = h.begin(now)
		h.ChangedAt = now
		if boots {
			h.Failures = 0
		}
	}
	return minutes
}

func TestFailedStartsAreSpacedEverWider(t *testing.T) {
	if got := pauses(9, false); !slices.Equal(got, []int{0, 1, 2, 4, 8, 16, 32, 60, 60}) {
		t.Errorf("the pauses are %v", got)
	}
	if got := pauses(100, false); got[99] != 60 {
		t.Errorf("the hundredth pause is %d", got[99])
	}
}

func TestADSHThatKeepsDyingIsStartedFiveTimesInTenMinutes(t *testing.T) {
	if got := pauses(11, true); !slices.Equal(got, []int{0, 0, 0, 0, 0, 10, 0, 0, 0, 0, 10}) {
		t.Errorf("the pauses are %v", got)
	}
}

func TestAClockThatWasSetBackMakesNoLongPause(t *testing.T) {
	now := time.Now()
	if err := (history{Failures: 1, ChangedAt: now.AddDate(1, 0, 0)}).pause(now); err != nil {
		t.Error(err)
	}
}
