package schedule

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"dshmcp/internal/plan"
)

// FoundItem is an item, with the key of its detail.
type FoundItem struct{ Name, Detail string }

// Listing is what a finder last found.
type Listing struct {
	Count  int    `json:"count,omitempty"`
	Digest string `json:"digest,omitempty"`
	// Stuck is set if the list was the same as the one before.
	Stuck bool `json:"stuck,omitempty"`
	// Tail is what a command that listed nothing said instead.
	Tail string `json:"tail,omitempty"`
	// Added counts the tasks of all its rounds.
	Added int `json:"added,omitempty"`
}

// wakeFinders starts a round for each finder whose needs are met, and whose tasks have all ended.
func (p *Plan) wakeFinders(now int64) {
	if !p.Opened || p.Rebuild != nil {
		return
	}
	for _, finder := range p.finders {
		if finder.Status == Blocked && p.needs.unmet[finder.Group] == 0 && p.needs.open[finder.Family] == 0 {
			finder.Round++
			p.begin(now)
			p.move(finder, Checking)
		}
	}
}

func (p *Plan) found(finder *Task, list Found) {
	digest := digestOf(list.Items)
	isStuck := finder.Round > 1 && digest == finder.Listed.Digest
	finder.Listed = Listing{Count: len(list.Items), Digest: digest, Stuck: isStuck, Tail: list.Tail, Added: finder.Listed.Added}
	if len(p.Tasks)+len(list.Items) > plan.MaxTasks && !isStuck {
		p.giveUp(finder, Failed, Fault{Reason: fmt.Sprintf(
			"with its %d items the plan would be over the limit of %d tasks", len(list.Items), plan.MaxTasks)})
		return
	}
	hasItems := len(list.Items) > 0 && !isStuck
	if hasItems {
		p.addItems(finder, list.Items)
	}
	if hasItems && finder.Round < p.Groups[finder.Group].Rounds {
		p.move(finder, Blocked)
	} else {
		p.move(finder, Completed)
		// With no task to show for it, the finder stays, so that the entry can still be needed and read.
		finder.Replaced = finder.Listed.Added > 0 || len(p.needs.named[finder.Family]) > 1
	}
	p.reassess()
}

// digestOf ignores the order, which some linters do not keep.
func digestOf(items []FoundItem) string {
	lines := make([]string, len(items))
	for i, item := range items {
		lines[i] = item.Name + "\t" + item.Detail
	}
	slices.Sort(lines)
	return fmt.Sprintf("%.12x", sha256.Sum256([]byte(strings.Join(lines, "\n"))))
}

func (p *Plan) addItems(finder *Task, items []FoundItem) {
	earlier, taken := map[string][]*Task{}, map[string]bool{}
	for _, task := range p.Tasks {
		taken[task.Name] = taken[task.Name] || !task.Replaced || task.Group == finder.Group
		if task.Family == finder.Family && !task.Replaced {
			earlier[task.Item] = append(earlier[task.Item], task)
		}
	}
	isFromResults := p.Groups[finder.Group].Source != ""
	for _, item := range items {
		// A command that lists an item again says that it is not done. A result that is read again does not.
		isSettled := func(old *Task) bool {
			return old.Status == Dropped || isFromResults && old.Status == Completed && old.Detail == item.Detail
		}
		if slices.ContainsFunc(earlier[item.Name], isSettled) {
			continue
		}
		task := &Task{Family: finder.Family, Item: item.Name, Detail: item.Detail, Group: finder.Group, Status: Blocked}
		task.Name = freeName(finder.Family+"/"+item.Name, taken)
		for _, old := range earlier[item.Name] {
			if old.Status == Failed && len(old.Landed) == 0 {
				task.Earlier = &Attempt{old.Position, old.Fault}
				p.retire(old)
			}
		}
		p.add(task)
		finder.Listed.Added++
	}
}

func freeName(wanted string, taken map[string]bool) string {
	name := wanted
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s#%d", wanted, n)
	}
	taken[name] = true
	return name
}

// mayBeListedAgain reports whether a later round may yet make up for a task that failed.
func (p *Plan) mayBeListedAgain(task *Task) bool {
	finder := p.finders[task.Family]
	return task.Status == Failed && finder != nil && !finder.Status.Final()
}

// findSources makes each new group that has itemsFrom need the task that it names.
// A task's name may hold dots too, so the longest name that fits wins.
func (p *Plan) findSources(first int, tasks []plan.Task) error {
	for i, task := range tasks {
		if task.ItemsFrom == "" {
			continue
		}
		group := &p.Groups[first+i]
		source := task.ItemsFrom
		for p.needs.named[source] == nil {
			dot := strings.LastIndexByte(source, '.')
			if dot < 0 {
				return fmt.Errorf("task %q has its itemsFrom %.200q, and no task has that name", group.Name, task.ItemsFrom)
			}
			source = source[:dot]
		}
		group.Source, group.Field = source, strings.TrimPrefix(task.ItemsFrom[len(source):], ".")
		group.Needs = slices.Compact(slices.Sorted(slices.Values(append(group.Needs, source))))
		if given := p.needs.named[source][0].Group - first; given >= 0 {
			if err := tasks[given].CheckSourceOf(group.Field); err != nil {
				return fmt.Errorf("task %q has its itemsFrom %q, which %w", group.Name, source, err)
			}
		}
	}
	return nil
}

// Sources returns the tasks in whose results a group's items are.
func (p *Plan) Sources(group Group) []*Task {
	return slices.DeleteFunc(slices.Clone(p.needs.named[group.Source]), func(task *Task) bool { return task.Finds })
}
