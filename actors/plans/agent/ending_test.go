package agent

import (
	"fmt"
	"strings"
	"testing"

	"dshmcp/actors/status"
	"dshmcp/logtail"
)

func TestOnlyWhatAnAgentDidFailsItsTask(t *testing.T) {
	for failure, want := range map[logtail.Failure]string{
		{Code: "MALFORMED_RESPONSE"}: "Slipped",
		{Code: "MAX_TOKENS"}:         "Slipped",
		{Code: "EMPTY_RESPONSE"}:     "Slipped",
		{Code: "SERVER"}:             "MayPass:true",
		{Code: "STREAM_CLOSED"}:      "MayPass:true",
		{Code: "QUOTA"}:              "the provider refuses",
		{Code: "UNKNOWN", Message: "ENOSPC: no space left on device, write"}: "the machine refuses",
		{Code: "INVALID_REQUEST"}: "Broke",
	} {
		event := eventOf(status.View{Status: status.Failed, Turn: 1, Error: &failure})
		if got := fmt.Sprintf("%#v", event); !strings.Contains(got, want) {
			t.Errorf("%v gives %s", failure, got)
		}
	}
}
