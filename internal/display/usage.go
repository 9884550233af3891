package display

import (
	"strings"

	"dshmcp/internal/service"
)

// Spending writes a row for each group, and their total.
func (s *Screen) Spending(spending service.Spending) {
	byTask, compacted := spending.By == service.ByTask, spending.Total.Compaction > 0
	columns := []column{{title: strings.ToUpper(spending.By)}}
	if byTask {
		columns = append(columns, column{title: "NAME", narrowest: 8})
	}
	for _, title := range []string{"CALLS", "INPUT", "CACHE READ", "CACHE WRITE", "OUTPUT", "TOTAL"} {
		columns = append(columns, column{title: title, right: true})
	}
	if compacted {
		columns = append(columns, column{title: "+ COMPACTION", right: true})
	}
	var cells [][]cell
	add := func(key string, spent service.Spent, look style) {
		row := []cell{{key, look}}
		if byTask {
			row = append(row, cell{spent.TaskName, look})
		}
		for _, n := range []int64{int64(spent.Calls), spent.UncachedInput, spent.CacheRead, spent.CacheWrite, spent.Output, spent.Total, spent.Compaction} {
			row = append(row, cell{count(n), look})
		}
		cells = append(cells, row[:len(columns)])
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
