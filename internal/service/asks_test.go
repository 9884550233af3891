package service

import (
	"encoding/json"
	"strings"
	"testing"

	"dshmcp/actors"
	"dshmcp/actors/status"
	"dshmcp/internal/reply"
)

func heldBy(waits ...status.Ask) *actors.Snapshot {
	return &actors.Snapshot{Requests: []actors.Request{{View: status.View{Status: status.Waiting, Asks: waits}}}}
}

func TestTypedAnswers(t *testing.T) {
	task := heldBy(status.Ask{Kind: "user-question", Detail: []json.RawMessage{
		[]byte(`{"id":"one","options":[{"label":"Yes, now"},{"label":"No"}]}`),
		[]byte(`{"id":"many","multiSelect":true,"options":[{"label":"lint"},{"label":"test"}]}`),
		[]byte(`{"id":"free"}`),
	}})
	for _, c := range []struct {
		typed  string
		custom bool
		want   string
	}{
		{"yes, now|lint,TEST|because", false, `[{"id":"one","selected":["yes, now"]},{"id":"many","selected":["lint","TEST"]},{"id":"free","custom":"because"}]`},
		{"later|lint|x", true, `[{"id":"one","custom":"later"},{"id":"many","selected":["lint"]}`},
		{"later|lint|x", false, `"later" is none of the options`},
		{"No,No|lint|x", false, `"No,No" is none of the options`},
		{"No|lint,tset|x", false, `"lint,tset" is none of the options`},
		{"No", false, "open: 3, given: 1"},
	} {
		answers, err := TypedAnswers(task, "", strings.Split(c.typed, "|"), c.custom)
		got := string(reply.Encode(answers.Answers))
		if err != nil {
			got = err.Error()
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%q gave %s, want %s", c.typed, got, c.want)
		}
	}
}

func TestPendingApprovalIsNeverGuessed(t *testing.T) {
	approval := func(id string) status.Ask {
		return status.Ask{Kind: reply.ApprovalWait, Detail: []json.RawMessage{[]byte(`{"id":"` + id + `"}`)}}
	}
	task := heldBy(approval("ab12"), approval("ac34"))
	for prefix, want := range map[string]string{"": "", "a": "", "AC": "ac34", "zz": ""} {
		if ask, err := PendingApproval(task, prefix); ask.ID != want || (err == nil) != (want != "") {
			t.Errorf("%q picked %q: %v", prefix, ask.ID, err)
		}
	}
}
