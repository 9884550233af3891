package schedule

import "fmt"

// Spend is what some model calls have used. Cost is an estimate in US dollars.
type Spend struct {
	Tokens int64   `json:"tokens,omitempty"`
	Cost   float64 `json:"cost,omitempty"`
}

// Budget bounds a whole plan. A zero is no bound.
type Budget struct {
	MaxTokens int64   `json:"maxTokens,omitempty"`
	MaxCost   float64 `json:"maxCost,omitempty"`
	// Raises counts the submissions that have set either.
	Raises int `json:"raises,omitempty"`
}

// spend takes in all that a session has used so far, of which some is counted already.
func (p *Plan) spend(counted *Spend, all Spend) {
	if all.Tokens > counted.Tokens {
		p.Tokens += all.Tokens - counted.Tokens
		p.Cost += all.Cost - counted.Cost
		*counted = all
	}
	if p.overBudget() {
		p.haltForBudget()
	}
}

func (p *Plan) overBudget() bool {
	return p.MaxTokens > 0 && p.Tokens >= p.MaxTokens || p.MaxCost > 0 && p.Cost >= p.MaxCost
}

// costIsNearer reports whether more of maxCost is spent than of maxTokens.
func (p *Plan) costIsNearer() bool {
	return p.MaxCost > 0 && (p.MaxTokens == 0 || p.Cost/p.MaxCost > float64(p.Tokens)/float64(p.MaxTokens))
}

func (p *Plan) refuseIfOverBudget() error {
	switch {
	case !p.overBudget():
		return nil
	case p.costIsNearer():
		return fmt.Errorf("the plan has cost about $%.4g of its $%g; give a higher maxCost", p.Cost, p.MaxCost)
	}
	return fmt.Errorf("the plan has used %d tokens of its %d; give a higher maxTokens", p.Tokens, p.MaxTokens)
}

// outOfBudget believes DSH's plugin, which counts all the plan's calls sooner than the tasks can report them.
func (p *Plan) outOfBudget(task *Task) {
	if task.Raises == p.Raises {
		p.haltForBudget()
	} else {
		p.carryOn(task)
	}
}

// haltForBudget lets the tasks that are being checked or merged go on, since that costs no token.
func (p *Plan) haltForBudget() {
	if p.Halt.Reason != "" {
		return
	}
	p.Halt = Fault{Reason: fmt.Sprintf("the plan's maxTokens (%d) is spent", p.MaxTokens)}
	if p.costIsNearer() {
		p.Halt.Reason = fmt.Sprintf("the plan's maxCost ($%g) is spent", p.MaxCost)
	}
	for _, task := range p.Tasks {
		costsNothing := !task.Finds && (task.Status == Checking || task.Status == Merging)
		if !task.Status.Final() && !costsNothing {
			p.end(task, Cancelled, p.Halt.Reason)
		}
	}
	p.index()
}
