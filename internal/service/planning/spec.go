package planning

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
	"dshmcp/persistence/planstore"
)

// Spec returns a plan with its amendments, as one that could be submitted anew. Each secret variable has only its
// own name as its value, and withheld lists those.
func (p *Planner) Spec(ctx context.Context, record planstore.Record) (spec plan.Spec, withheld []string, err error) {
	state, err := p.Store.State(ctx, record)
	if err != nil {
		return spec, nil, err
	}
	submitted, err := p.Store.AllSubmitted(ctx, record.ID)
	if err != nil {
		return spec, nil, err
	}
	header := record.Header
	spec.Rules, spec.Tasks = record.Terms.Rules, entriesOf(state, submitted)
	spec.Repairs, spec.MaxParallel = &header.Repairs, header.MaxParallel
	spec.MaxTokens, spec.MaxCost = header.MaxTokens, header.MaxCost
	_, secrets := spec.SplitVariables()
	spec.Env = maps.Clone(spec.Env)
	for name := range secrets {
		spec.Env[name] = "$" + name
	}
	return spec, slices.Sorted(maps.Keys(secrets)), nil
}

// entriesOf has one for each group that still has tasks. Those that an amendment gave the same name get their own.
func entriesOf(state *schedule.Plan, submitted []plan.Task) (entries []plan.Task) {
	finds := map[string]bool{}
	entryOf, taken := map[int]int{}, map[string]bool{}
	// renamed has, for each name that may be needed, the names that stand for it now.
	renamed := map[string][]string{}
	for _, task := range state.Tasks {
		entry := submitted[task.Group]
		if task.Replaced || task.Status == schedule.Dropped || finds[task.Family] && !entry.FindsItems() {
			continue
		}
		finds[task.Family] = entry.FindsItems()
		if _, isMade := entryOf[task.Group]; !isMade {
			entry.Name, entry.Needs = task.Family, state.Groups[task.Group].Needs
			for n := 2; taken[entry.Name]; n++ {
				entry.Name = fmt.Sprint(task.Family, "-", n)
			}
			taken[entry.Name], entryOf[task.Group] = true, len(entries)
			renamed[task.Family] = append(renamed[task.Family], entry.Name)
			entries = append(entries, entry)
		}
		made := &entries[entryOf[task.Group]]
		switch {
		case task.Item == "":
		case entry.FindsItems():
			renamed[task.Name] = []string{made.Name}
		default:
			made.Items = append(made.Items, task.Item)
			renamed[task.Name] = []string{made.Name + "/" + task.Item}
		}
	}
	for i := range entries {
		var needs []string
		for _, need := range entries[i].Needs {
			needs = append(needs, renamed[need]...)
		}
		entries[i].Needs = needs
	}
	return entries
}
