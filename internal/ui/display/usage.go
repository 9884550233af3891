package display

import (
	"fmt"
	"strings"

	"dshmcp/internal/dsh/prices"
	"dshmcp/internal/service/usage"
)

// Spending writes a row for each group, and their total.
func (s *Screen) Spending(spending usage.Spending) {
	byTask := spending.By == usage.ByTask
	delegated, compacted := spending.Total.Subagents > 0, spending.Total.Compaction > 0
	columns := []column{{title: strings.ToUpper(spending.By)}}
	if byTask {
		columns = append(columns, column{title: "NAME", narrowest: 8})
	}
	for _, title := range []string{"CALLS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "TOTAL"} {
		columns = append(columns, column{title: title, right: true})
	}
	if delegated {
		columns = append(columns, column{title: "BY SUBAGENTS", right: true})
	}
	if compacted {
		columns = append(columns, column{title: "+ COMPACTION", right: true})
	}
	columns = append(columns, column{title: "EST. COST", right: true})
	var cells [][]cell
	add := func(key string, spent usage.Spent, look style) {
		row := []cell{{key, look}}
		if byTask {
			row = append(row, cell{spent.TaskName, look})
		}
		figures := []int64{
			int64(spent.Calls), spent.UncachedInput, spent.CacheRead, spent.CacheWrite, spent.Output, spent.Total,
		}
		if delegated {
			figures = append(figures, spent.Subagents)
		}
		if compacted {
			figures = append(figures, spent.Compaction)
		}
		for _, n := range figures {
			row = append(row, cell{count(n), look})
		}
		cells = append(cells, append(row, cell{dollars(&spent.Cost), look}))
	}
	keys := make([]string, len(spending.Groups))
	for i, group := range spending.Groups {
		keys[i] = group.Key
	}
	if byTask {
		keys = shortIDs(keys)
	}
	for i, group := range spending.Groups {
		add(keys[i], group, plain)
	}
	add("total", spending.Total, bold)
	s.table(columns, cells)
}

// dollars shows enough places for a cheap task not to read as free. A plus marks a cost that leaves a model out.
func dollars(cost *prices.Cost) (text string) {
	switch {
	case cost == nil, cost.USD == 0 && len(cost.Unpriced) > 0:
		return "-"
	case cost.USD >= 1 || cost.USD == 0:
		text = fmt.Sprintf("$%.2f", cost.USD)
	case cost.USD >= 0.001:
		text = fmt.Sprintf("$%.4f", cost.USD)
	default:
		text = fmt.Sprintf("$%.6f", cost.USD)
	}
	if len(cost.Unpriced) > 0 {
		text += "+"
	}
	return text
}

func noteOnCost(cost prices.Cost) string {
	if len(cost.Unpriced) > 0 {
		return "an estimate, with no price for " + strings.Join(cost.Unpriced, ", ")
	}
	return "an estimate"
}
