package transcript

import (
	"cmp"
	"slices"
	"strings"

	"dshmcp/actors/command"
	"dshmcp/actors/status"
	"dshmcp/logtail"
)

// The kinds of a prompt that the model has not been given.
const (
	Queued    = "queued"
	Withdrawn = "withdrawn"
	unheard   = "not given to the model"
)

// unfinished is what a log has begun and not yet ended.
type unfinished struct {
	calls []call
	// steering and queue are DSH's inbox. Only prompts have a Source.
	steering, queue []prompt
	// taken have left the inbox, and have neither reached the model nor come back.
	taken []prompt
}

type prompt struct {
	Utterance
	id string
}

func (u unfinished) clone() unfinished {
	return unfinished{slices.Clone(u.calls), slices.Clone(u.steering), slices.Clone(u.queue), slices.Clone(u.taken)}
}

// narrator turns a log's events into utterances.
type narrator struct {
	unfinished
	said []Utterance
}

// say leaves out what has no source or no text.
func (n *narrator) say(utterance Utterance) {
	if utterance.Source != "" && strings.TrimSpace(utterance.Text) != "" {
		n.said = append(n.said, utterance)
	}
}

// hear returns what an event has to tell.
func (n *narrator) hear(event logtail.Event) []Utterance {
	n.said = nil
	switch data := event.Data.(type) {
	case logtail.Reply:
		n.say(Utterance{Source: Assistant, Time: event.Time, Text: data.Text})
	case logtail.Message:
		n.forget(data)
		n.say(utteranceOf(data, event.Time))
	case logtail.Splice:
		n.splice(data, event.Time)
	case logtail.TurnStart:
		n.giveUpPrompts()
	case logtail.TurnEnd:
		n.giveUpCalls(event.Time)
		n.giveUpPrompts()
	case logtail.ToolCall:
		n.begin(call{ToolCall: data, time: event.Time})
	case logtail.ToolResult:
		n.finish(data, event.Time)
	case logtail.JobStart:
		n.find(func(c call) bool { return c.ID == data.CallID }).isJob = true
	case logtail.JobEnd:
		n.endJob(data, event.Time)
	case logtail.ApprovalAsked:
		asking := n.find(func(c call) bool { return c.ID == data.CallID })
		asking.approvalID = data.ID
		text := cmp.Or(asking.action(), data.ToolName)
		n.say(Utterance{Source: Approval, Time: event.Time, Text: text, Directory: asking.directory(), Reason: data.Reason})
	case logtail.ApprovalDecided:
		n.decide(data, event.Time)
	}
	return n.said
}

// inherit takes an event from before a fork. Later splices count the entries that it left in the inbox.
func (n *narrator) inherit(event logtail.Event) {
	if splice, isSplice := event.Data.(logtail.Splice); isSplice {
		splice.Inserted = make([]logtail.Message, len(splice.Inserted))
		n.splice(splice, event.Time)
	}
}

// pending is what has begun by the end of the log.
func (n *narrator) pending() []Utterance {
	n.said = nil
	for _, taken := range n.taken {
		if taken.Kind == unheard {
			taken.Kind = "" // it is on its way
		}
		n.say(taken.Utterance)
	}
	for _, open := range n.calls {
		if open.isCommand() && !open.inBackground && open.approvalID == "" {
			n.say(open.asCommand(open.time, "no result yet"))
		}
	}
	for _, queued := range slices.Concat(n.steering, n.queue) {
		queued.Kind = Queued
		n.say(queued.Utterance)
	}
	return n.said
}

func utteranceOf(message logtail.Message, time int64) Utterance {
	said := Utterance{Time: time, Text: message.Text}
	switch {
	case strings.HasPrefix(message.RPCID, command.RequestPrefix):
		said.Source, said.RequestID = Task, message.RPCID
	case message.PromptID() != "":
		said.Source = Person
	case strings.HasPrefix(message.Source, "subagent"):
		said.Source = Subagent
	case message.Source == "user-question-reply":
		said.Source, said.Kind, said.Text = Answer, "late", cmp.Or(answersIn(message.Text, message.Text), message.Text)
	}
	return said
}

func (n *narrator) splice(splice logtail.Splice, time int64) {
	list := &n.queue
	if splice.Target == "next-step" {
		list = &n.steering
	}
	start := min(max(splice.Start, 0), len(*list))
	end := start + min(max(splice.Removed, 0), len(*list)-start)
	for _, removed := range (*list)[start:end] {
		removed.Kind = unheard
		if splice.Canceled {
			removed.Kind = Withdrawn
		}
		n.taken = append(n.taken, removed)
	}
	inserted := make([]prompt, len(splice.Inserted))
	for i, message := range splice.Inserted {
		if id := message.PromptID(); id != "" {
			n.forget(message) // DSH edits, promotes and wakes a prompt by taking it out and putting it back
			inserted[i] = prompt{utteranceOf(message, time), id}
		}
	}
	*list = slices.Replace(*list, start, end, inserted...)
}

func (n *narrator) forget(message logtail.Message) {
	n.taken = slices.DeleteFunc(n.taken, func(taken prompt) bool { return taken.id == message.PromptID() })
}

func (n *narrator) giveUpPrompts() {
	for _, taken := range n.taken {
		n.say(taken.Utterance)
	}
	n.taken = nil
}

// find returns the newest call that matches, since a model may use an id again. With none it returns a stand-in.
func (n *narrator) find(matches func(call) bool) *call {
	for i, open := range slices.Backward(n.calls) {
		if matches(open) {
			return &n.calls[i]
		}
	}
	return &call{}
}

func (n *narrator) drop(ended call) {
	n.calls = slices.DeleteFunc(n.calls, func(open call) bool { return open == ended })
}

func (n *narrator) begin(begun call) {
	n.calls = append(n.calls, begun)
	n.say(begun.asked())
}

func (n *narrator) finish(result logtail.ToolResult, time int64) {
	ended := n.find(func(c call) bool { return c.ID == result.CallID })
	ended.inBackground = ended.isCommand() && ended.isJob && !ended.jobExit.Known && !result.IsError
	switch {
	case ended.isQuestion(), ended.isPlanReview():
		n.say(ended.answered(result, time))
	case ended.isCommand():
		n.say(ended.ran(result, time))
	}
	if !ended.inBackground {
		n.drop(*ended)
	}
}

func (n *narrator) endJob(end logtail.JobEnd, time int64) {
	ended := n.find(func(c call) bool { return c.ID == end.CallID })
	ended.jobExit = end.Exit
	if ended.inBackground {
		failed := end.Exit.Failed()
		said := ended.asCommand(time, HowItEnded(status.Command{Exit: end.Exit, Failed: failed, Background: true}))
		said.Failed = failed
		n.say(said)
		n.drop(*ended)
	}
}

func (n *narrator) decide(decision logtail.ApprovalDecided, time int64) {
	asking := n.find(func(c call) bool { return c.approvalID == decision.ID })
	asking.approvalID = ""
	n.say(Utterance{
		Source: Decision, Kind: strings.ReplaceAll(decision.Outcome, "-", " "), Time: time,
		Text:   cmp.Or(asking.action(), "(the call is not in the log)"),
		Failed: !strings.HasPrefix(decision.Outcome, "allowed"),
	})
}

// giveUpCalls tells of the commands that a turn's end left without a result.
func (n *narrator) giveUpCalls(time int64) {
	for _, open := range slices.Clone(n.calls) {
		if !open.inBackground {
			n.finish(logtail.ToolResult{CallID: open.ID, IsError: true, Text: "The turn ended first."}, time)
		}
	}
}
