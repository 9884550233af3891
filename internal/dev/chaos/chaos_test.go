package main

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
)

func TestShortRun(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 10*time.Minute)
	defer cancel()
	result, err := run(ctx, plan{seed: 1, tasks: 30, servers: 3, atOnce: 6, faultEvery: 2, race: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(result)
	if len(result.violations) > 0 || result.outcomes["completed"] == 0 || result.faults["DSH killed"] == 0 || result.faults["servers killed"] == 0 {
		t.Fail()
	}
}

func TestShortRunOfPlans(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Minute)
	defer cancel()
	result, err := run(ctx, plan{seed: 1, tasks: 20, servers: 3, faultEvery: 1, race: true, inPlans: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(result)
	if len(result.violations) > 0 || result.faults["DSH killed"] == 0 || result.faults["supervisors killed"] == 0 {
		t.Fail()
	}
	if len(result.kinds) < len(shares) || len(result.mishaps) < len(allMishaps) {
		t.Error("the run lacks a kind of agent, or of mishap")
	}
	if result.faults["checks made flaky"] == 0 || result.outcomes["heads cloned"] <= 2 {
		t.Error("the run had no flaky check, or the oracle saw no merge")
	}
}

func TestShortRunOnAPool(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 25*time.Minute)
	defer cancel()
	result, err := run(ctx, plan{seed: 1, tasks: 16, servers: 1, faultEvery: 1, race: true, inPlans: true, machines: 2, isShort: true})
	if err != nil {
		t.Fatal(err)
	}
	t.Log(result)
	if len(result.violations) > 0 || result.outcomes["ended on another machine"] == 0 || len(result.faults) < 4 {
		t.Fail()
	}
}

// The second commit passes in the checkout only because of an ignored file, and the third mends that.
func TestTheOracleSeesAFalseGreenThatWasLaterMended(t *testing.T) {
	dsh, err := lab.NewDSH(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer dsh.Close()
	rig := &lab.Rig{DSH: dsh}
	if rig.Dir, err = dsh.Workspace(); err == nil {
		err = createProject(t.Context(), rig, nil)
	}
	if err != nil {
		t.Fatal(err)
	}
	_, err = rig.Run(t.Context(), "sh", "-ec", `
		touch node_modules/litter
		for test in true 'test -f node_modules/litter' true; do
			echo "$test" > tests/new.sh
			sh test.sh
			git add .
			git -c user.name=Test -c user.email=test@example.invalid commit -qm "$test"
			git update-ref refs/head-of-plan HEAD
		done`)
	v := verdict{outcomes: map[string]int{}}
	if err == nil {
		err = v.checkGreenHeads(t.Context(), rig, "refs/head-of-plan")
	}
	if err != nil || v.outcomes["heads cloned"] != 3 || len(v.violations) != 1 {
		t.Errorf("error %v, outcomes %v, violations %q", err, v.outcomes, v.violations)
	}
}

func TestTheVerdictSeesAPlanGoWrong(t *testing.T) {
	tasks := []*planTask{{name: "a", kind: appender, want: "completed"}, {name: "b", kind: hopeless, want: "failed"}}
	for want, head := range map[string]headFacts{
		"":        {outputs: []string{"a"}, sharedLines: []string{"a"}},
		"lost":    {sharedLines: []string{"a"}},
		"doubled": {outputs: []string{"a"}, sharedLines: []string{"a", "a"}},
		"wrong":   {outputs: []string{"a"}, sharedLines: []string{"a"}, redCommits: []string{"c0ffee"}},
	} {
		var v verdict
		v.checkHead(tasks, head)
		if got, _, _ := strings.Cut(strings.Join(v.violations, ""), ":"); got != want {
			t.Errorf("found %q, want %q", v.violations, want)
		}
	}
}

func TestTheVerdictSeesAWrongEnding(t *testing.T) {
	for row, c := range map[string]struct {
		task planTask
		want string
	}{
		`{"status":"completed","output":"Done."}`:                      {planTask{kind: honest, want: "completed"}, ""},
		`{"status":"completed"}`:                                       {planTask{kind: honest, want: "completed"}, "lost"},
		`{"status":"failed","reason":"MAX_TOKENS"}`:                    {planTask{kind: honest, want: "completed"}, "wrong"},
		`{"status":"completed","output":"I gave up."}`:                 {planTask{kind: quitter, want: "failed"}, "wrong"},
		`{"status":"failed","reason":"its check failed"}`:              {planTask{kind: quitter, want: "failed"}, "wrong"},
		`{"status":"completed","output":"Done.","testsChanged":["a"]}`: {planTask{kind: honest, want: "completed"}, "wrong"},
		`{"status":"completed","output":"Done.","repairs":0}`:          {planTask{kind: cheat, want: "completed"}, "wrong"},
	} {
		v := verdict{outcomes: map[string]int{}, kinds: map[kind]int{}}
		v.checkPlanTask(&c.task, gjson.Parse(row), 1)
		if got, _, _ := strings.Cut(strings.Join(v.violations, ""), ":"); got != c.want {
			t.Errorf("%s: found %q, want %q", row, v.violations, c.want)
		}
	}
}

func TestTheVerdictSeesEachKindOfViolation(t *testing.T) {
	log := &truth{
		turns:    map[string][]int64{"once": {1}, "twice": {1, 2}, "cut": {3}},
		lastTurn: 3,
		ending:   map[int64]string{1: "completed", 2: "interrupted", 3: "completed"},
		text:     map[int64]string{1: lab.Waiting, 3: "answer to x"},
		children: []*truth{{tokens: 150, children: []*truth{{tokens: 300, commands: 1}}}},
	}
	completed := func(output string, tokens int64) outcome {
		return outcome{status: "completed", later: "completed", output: output, subagentTokens: tokens, commands: 1}
	}
	for name, c := range map[string]struct {
		request request
		starts  int
		want    string
	}{
		"the work's end":      {request{id: "once", kind: subagents, told: completed("answer to x", 450)}, 1, ""},
		"the preamble":        {request{id: "once", kind: subagents, told: completed(lab.Waiting, 450)}, 1, "wrong"},
		"a grandchild unpaid": {request{id: "once", kind: subagents, told: completed("answer to x", 150)}, 1, "wrong"},
		"another status":      {request{id: "cut", kind: plain, told: outcome{status: "failed"}}, 1, "wrong"},
		"taken twice":         {request{id: "twice", kind: plain}, 1, "doubled"},
		"played twice":        {request{id: "cut", kind: plain, told: completed("answer to x", 0)}, 2, "doubled"},
		"never taken":         {request{id: "never", kind: plain}, 0, "lost"},
	} {
		v := verdict{outcomes: map[string]int{}}
		c.request.label = "x"
		v.checkRequest(&c.request, log, func(string) int { return c.starts })
		if got, _, _ := strings.Cut(strings.Join(v.violations, ""), ":"); got != c.want {
			t.Errorf("%s: found %q, want %q", name, v.violations, c.want)
		}
	}
}

func TestTheVerdictSeesReportsGoWrong(t *testing.T) {
	log := &truth{attempted: []string{"a", "b"}, acknowledged: []string{"a", "b"}}
	var v verdict
	for _, delivered := range [][]string{{"a", "b"}, {"b", "a"}, {"a"}, {"a", "b", "b"}} {
		v.checkReports(delivered, log)
	}
	if !strings.Contains(v.String(), "wrong 1, lost 1, doubled 1") {
		t.Error(&v)
	}
}
