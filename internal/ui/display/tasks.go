package display

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/dsh/models"
	"dshmcp/internal/service/changes"
	"dshmcp/internal/service/listing"
	"dshmcp/persistence"
	"dshmcp/persistence/planstore"
)

const shortIDLength = 8

// ShortID is the start of an id, as commands accept it.
func ShortID(sessionID string) string {
	if planstore.IsID(sessionID) {
		return sessionID
	}
	return shortened(sessionID, shortIDLength)
}

func shortened(sessionID string, length int) string {
	id := strings.TrimPrefix(sessionID, persistence.IDPrefix)
	return id[:min(len(id), length)]
}

// shortIDs are as short as they can be while they tell these tasks apart.
func shortIDs(sessionIDs []string) []string {
	short := make([]string, len(sessionIDs))
	for length, clash := shortIDLength, true; clash; length += 4 {
		uses := make(map[string]int, len(short))
		for i, id := range sessionIDs {
			short[i] = shortened(id, length)
			uses[short[i]]++
		}
		clash = slices.ContainsFunc(short, func(id string) bool { return uses[id] > 1 && len(id) == length })
	}
	return short
}

// standing is the status, and in a word what it needs of a person.
func standing(row listing.Row) cell {
	if row.FollowUp != "" && !row.NeedsPerson() {
		return cell{"follow-up " + string(row.FollowUp), styleOf(row.FollowUp)}
	}
	if !row.NeedsPerson() {
		return cell{string(row.Status), styleOf(row.Status)}
	}
	return cell{string(row.Status) + ": " + strings.TrimPrefix(row.Attention, "user-"), yellow}
}

// WhyUnknown gives the reasons that the listing has no room for.
func (s *Screen) WhyUnknown(rows []listing.Row) {
	const most = 3
	var reasons []string
	for _, row := range rows {
		if row.Status == status.Unknown && len(reasons) < most && !slices.Contains(reasons, row.Attention) {
			reasons = append(reasons, row.Attention)
			s.heading(yellow, "unknown:", row.Attention)
		}
	}
}

// Pruned writes what became, or would become, of old tasks.
func (s *Screen) Pruned(tasks []changes.Pruned, dryRun bool) {
	verb := "removed"
	if dryRun {
		verb = "would remove"
	}
	var cells [][]cell
	for _, task := range tasks {
		result := cell{text: verb}
		if task.Kept != "" {
			result = cell{"kept: " + task.Kept, yellow}
		}
		cells = append(cells, []cell{{ShortID(task.SessionID), dim}, {text: task.TaskName}, result})
	}
	s.table([]column{{title: "ID"}, {title: "NAME", narrowest: 20}, {title: "RESULT"}}, cells)
}

// Models writes DSH's catalog, and marks its default and the saved preference.
func (s *Screen) Models(catalog models.Catalog) {
	var cells [][]cell
	for _, provider := range catalog.Providers {
		for _, model := range provider.Models {
			var efforts, uses []string
			if model.Reasoning != nil {
				for _, effort := range model.Reasoning.Efforts {
					efforts = append(efforts, effort.ID)
				}
			}
			if catalog.Default.Provider == provider.ID && catalog.Default.Model == model.ID {
				uses = append(uses, "DSH's default")
			}
			if saved := catalog.Preference; saved != nil && saved.Provider == provider.ID && saved.Model == model.ID {
				uses = append(uses, "preferred")
			}
			cells = append(cells, []cell{
				{text: provider.ID + "/" + model.ID}, {text: model.Name},
				{text: cmp.Or(strings.Join(efforts, ","), "-")}, {cmp.Or(strings.Join(uses, ", "), "-"), green},
			})
		}
	}
	s.table([]column{{title: "MODEL"}, {title: "NAME", narrowest: 8}, {title: "EFFORTS"}, {title: "USE"}}, cells)
}

// span is a duration in its largest sensible unit.
func span(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return strconv.Itoa(max(0, int(d.Seconds()))) + "s"
	case d < 2*time.Hour:
		return strconv.Itoa(int(d.Minutes())) + "m"
	case d < 48*time.Hour:
		return strconv.Itoa(int(d.Hours())) + "h"
	}
	return strconv.Itoa(int(d.Hours()/24)) + "d"
}

// count groups a number's digits in threes.
func count(n int64) string {
	digits := strconv.FormatInt(n, 10)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

func plural(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%s %s", count(int64(n)), noun)
}
