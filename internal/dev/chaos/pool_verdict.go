package main

import (
	"context"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"dshmcp/internal/dev/lab"
)

// addPoolTruths adds the machines' sessions. It returns those of the machine that must lose none.
func addPoolTruths(truths map[string]*truth, p *pool) (steady map[string]*truth, err error) {
	for _, m := range p.all() {
		own, err := readTruths(m.Home)
		if err != nil {
			return nil, err
		}
		maps.Copy(truths, own)
		if m == p.machines[0] {
			steady = own
		}
	}
	return steady, nil
}

// checkSteady wants each task that began on that machine to have ended there, in the same session.
func (v *verdict) checkSteady(model *lab.Model, steady map[string]*truth, rows map[string]gjson.Result) {
	for id := range steady {
		calls := model.Calls(id)
		if len(calls) == 0 {
			continue
		}
		if row, isOfPlan := rows[calls[0].Label]; isOfPlan && row.Get("sessionId").Str != id {
			v.violate("doubled: %s was started again, though its machine was only away for a moment: %s", calls[0].Label, row.Raw)
		}
	}
}

// checkSpending sets what the plans have counted beside the logs. Only a machine that never returned may owe some.
func (v *verdict) checkSpending(ctx context.Context, f *fleet, runs []*planRun, truths map[string]*truth) error {
	p := f.pool
	var counted, spent, mayBeUnheard int64
	for _, run := range runs {
		// A machine may have returned since the plan ended.
		outcome, err := f.call(ctx, "dsh_poll", map[string]any{"sessionId": run.id})
		if err != nil {
			return err
		}
		counted += outcome.Get("usage.totalTokens").Int() + outcome.Get("subagentUsage.totalTokens").Int()
	}
	for _, t := range truths {
		spent += t.tokens
	}
	for _, m := range p.gone {
		own, err := readTruths(m.Home)
		if err != nil {
			return err
		}
		for _, t := range own {
			mayBeUnheard += t.tokens
		}
	}
	v.outcomes["tokens spent"], v.outcomes["tokens counted"] = int(spent), int(counted)
	if counted > spent || counted < spent-mayBeUnheard {
		v.violate("wrong: the plans counted %d tokens, and the logs have %d", counted, spent)
	}
	for _, m := range p.all() {
		if strings.Contains(m.Said(), "DATA RACE") || strings.Contains(m.Said(), "panic") {
			v.violate("wrong: %s said %s", m.Name, m.Said())
		}
	}
	return nil
}
