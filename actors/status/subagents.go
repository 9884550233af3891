package status

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"dshmcp/logtail"
)

// child is a subagent as its parent's log shows it.
type child struct {
	id string
	// engagements are in the order of time. The first is its start.
	engagements []engagement
}

// engagement credits some works with what a child begins from a time on.
type engagement struct {
	works []*work
	since int64
}

// launchers are the works that a subagent which appears now belongs to.
func (h *History) launchers() []*work {
	t := h.open()
	mayLaunch := func(c *call) bool { return strings.HasPrefix(c.Name, "subagent") || c.Name == "workflow" }
	if t != nil && slices.ContainsFunc(t.openCalls, mayLaunch) {
		return h.worksOf(t)
	}
	for _, a := range h.alive {
		if a.kind == runningWorkflow {
			return a.works
		}
	}
	if t != nil {
		return h.worksOf(t)
	}
	return nil
}

func (h *History) discover(id string, works []*work) {
	if h.children[id] != nil {
		return
	}
	if h.children == nil {
		h.children = map[string]*child{}
	}
	c := &child{id: id}
	h.children[c.id] = c
	h.own(c.id, works)
	h.engage(c, works, 0)
}

func (h *History) nameChild(name, id string) {
	if name == "" {
		return
	}
	if h.childIDs == nil {
		h.childIDs = map[string]string{}
	}
	h.childIDs[name] = id
}

// childID takes what a tool's result calls a child: its id or its name.
func (h *History) childID(address string) string { return cmp.Or(h.childIDs[address], address) }

// learnAddress takes what a new child is called. In a subagent's log that is a path, such as
// reviewer/checker, of which the catalog has only the last part.
func (h *History) learnAddress(address string) {
	if id, known := h.childIDs[path.Base(address)]; known {
		h.nameChild(address, id)
	}
}

func (h *History) engage(c *child, works []*work, since int64) {
	c.engagements = append(c.engagements, engagement{works: slices.Clone(works), since: since})
	for _, w := range works {
		if !slices.Contains(w.children, c) {
			w.children = append(w.children, c)
		}
	}
}

// credits reports whether what the child began at a time is part of a work.
func (c *child) credits(w *work, startedAt int64) bool {
	current := c.engagements[0]
	for _, later := range c.engagements[1:] {
		if later.since <= startedAt {
			current = later
		}
	}
	return slices.Contains(current.works, w)
}

// tally adds to a view what the subagents of a work did, at any depth.
type tally struct {
	view *View
	logs map[string]*History
	// counted and running keep a subagent that two logs name from counting twice.
	counted map[*work]bool
	running map[string]bool
}

func (v *View) addSubagents(h *History, w *work, logs map[string]*History) {
	if len(w.children) == 0 {
		return
	}
	sum := tally{view: v, logs: logs, counted: map[*work]bool{}, running: map[string]bool{}}
	sum.addChildren(h, w)
	v.Subagents = len(sum.running)
}

func (t tally) addChildren(h *History, w *work) {
	for _, c := range w.children {
		if held := h.find(runningSubagent, c.id); held != nil && slices.Contains(held.works, w) {
			t.running[c.id] = true
		}
		log := t.logs[c.id]
		if log == nil {
			t.view.SubagentsUnread++
			continue
		}
		for _, part := range log.works {
			if t.counted[part] || !c.credits(w, part.first.startedAt) {
				continue
			}
			t.counted[part] = true
			if log.isOpen(part) {
				t.running[c.id] = true
			}
			t.view.addSubagentWork(c.id, log, part)
			t.addChildren(log, part)
		}
	}
}

func (v *View) addSubagentWork(id string, log *History, w *work) {
	v.SubagentUsage = v.SubagentUsage.Plus(w.usage)
	v.Work.ToolCalls += w.counts.ToolCalls
	v.Work.Commands += w.counts.Commands
	v.Work.FailedCommands += w.counts.FailedCommands
	v.Deliverables = withDeliverables(v.Deliverables, w.deliverables)
	v.Rejections = append(v.Rejections, w.rejections...)
	// Only a prompt from DSH's GUI has an RPCID here.
	isFromPerson := func(prompt logtail.Message) bool { return prompt.RPCID != "" }
	v.PersonJoined = v.PersonJoined || slices.ContainsFunc(w.prompts, isFromPerson)
	for _, command := range w.commands {
		listed := *command
		listed.Subagent = id
		v.Commands = append(v.Commands, listed)
	}
	if directory := cmp.Or(w.directory, log.directory); directory != "" {
		v.SubagentDirectories = append(v.SubagentDirectories, directory)
	}
}
