package display

import (
	"strings"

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
		cells = append(cells, row)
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
