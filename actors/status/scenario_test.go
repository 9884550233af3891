package status

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"dshmcp/logtail"
)

var rewrite = flag.Bool("rewrite", false, "write the results into the scenario files")

// session plays DSH: it keeps a real inbox, and logs each change as DSH does.
type session struct {
	History
	evidence Evidence
	requests map[string]Record
	queues   map[string][]logtail.Message
	seq      int64
	turn     int
	// lead is how far the host is ahead of the log.
	lead int64
	// within is the subagent whose log the commands go to, if not the session's own.
	within    *session
	subagents map[string]*session
	// clock is shared with the subagents.
	clock *int64
}

func newSession() *session {
	task := &Task{Requests: map[string]bool{}, Subagents: map[string]*History{}}
	return &session{
		requests:  map[string]Record{},
		queues:    map[string][]logtail.Message{},
		subagents: map[string]*session{},
		clock:     new(int64),
		evidence:  Evidence{Host: &Host{Running: true}, NoHost: "DSH is down", Task: task},
	}
}

func (s *session) log(data any) {
	*s.clock++
	s.Apply(logtail.Event{Seq: s.seq, Time: *s.clock, Turn: s.turn, Step: int(s.seq), Data: data})
	s.seq++
}

func (s *session) splice(target string, start, removed int, canceled bool, inserted ...logtail.Message) {
	queue := s.queues[target]
	s.queues[target] = append(append(append([]logtail.Message{}, queue[:start]...), inserted...), queue[start+removed:]...)
	s.log(logtail.Splice{Target: target, Start: start, Removed: removed, Canceled: canceled, Inserted: inserted})
}

func (s *session) add(target string, message logtail.Message) {
	s.splice(target, len(s.queues[target]), 0, false, message)
}

// claim takes every steer and, at a turn's start, the oldest queued message. It returns them.
func (s *session) claim(starting bool) []logtail.Message {
	claimed := s.queues["next-step"]
	if len(claimed) > 0 {
		s.splice("next-step", 0, len(claimed), false)
	}
	if queue := s.queues["next-turn"]; starting && len(queue) > 0 {
		claimed = append(claimed, queue[0])
		s.splice("next-turn", 0, 1, false)
	}
	return claimed
}

func (s *session) remove(id string, inserted ...logtail.Message) {
	for target, queue := range s.queues {
		for i, message := range queue {
			if message.RPCID == id {
				s.splice(target, i, 1, true, inserted...)
				return
			}
		}
	}
}

func (s *session) judge(id string) View {
	if host := s.evidence.Host; host != nil {
		host.Seq = s.Seq() + s.lead
	}
	request := s.requests[id]
	request.ID = id
	s.evidence.Now = *s.clock
	for _, prompt := range s.Prompts() {
		s.evidence.Task.Requests[prompt.ID] = !strings.HasPrefix(prompt.ID, "person")
	}
	return Judge(&s.History, request, s.evidence)
}

func promptOf(id string) logtail.Message { return logtail.Message{RPCID: id, Source: "user"} }

// run plays one line of a scenario. The commands are listed in testdata/README.
func (s *session) run(line string) error {
	command, rest, _ := strings.Cut(line, " ")
	first, second, _ := strings.Cut(rest, " ")
	if s.within != nil && command != "out" {
		return s.within.run(line)
	}
	switch command {
	case "new":
		*s = *newSession()
	case "in":
		s.enterSubagent(rest)
	case "out":
		s.within = nil
	case "queue":
		s.add("next-turn", promptOf(rest))
	case "steer":
		s.add("next-step", promptOf(rest))
	case "notice":
		s.add("next-turn", logtail.Message{ID: "notice", Source: rest})
	case "remove":
		s.remove(rest)
	case "edit":
		s.remove(rest, promptOf(rest))
	case "start":
		s.turn++
		s.log(logtail.TurnStart{})
		s.claim(true)
	case "step":
		s.claim(false)
	case "say":
		s.log(logtail.Reply{Text: rest, Usage: &logtail.Usage{Tokens: logtail.Tokens{Output: 10}}})
	case "call":
		s.log(logtail.ToolCall{ID: rest, Name: rest})
	case "result":
		s.log(logtail.ToolResult{CallID: first, BadExit: second == "failed"})
	case "retry":
		s.log(logtail.Retry{Attempt: 1})
	case "end":
		end := logtail.TurnEnd{Kind: first, Note: second}
		if first == "error" {
			end.Error = &logtail.Failure{Code: second}
		}
		s.log(end)
	case "fork":
		s.log(logtail.SeedEnd{})
		if rest != "queued" {
			clear(s.queues)
		}
	case "host":
		s.evidence.Host, s.lead = &Host{Running: first != "idle"}, 0
		switch first {
		case "down", "silent":
			s.evidence.Host = nil
		case "ahead", "stalled":
			s.lead = 1
		case "behind":
			s.evidence.Host.Running, s.lead = false, -1
		case "waits":
			s.evidence.Host.Asks = []Ask{{Kind: second, Late: second == "late"}}
		case "subagents":
			s.evidence.Host.Subagents, _ = strconv.Atoi(second)
		}
		s.evidence.Stalled, s.evidence.Gone = first == "stalled", first == "down"
	case "fault":
		s.evidence.LogFault = rest
	case "record":
		s.requests[first] = Record{Unconfirmed: second == "unconfirmed", Unsent: second == "unsent", DeadlineAt: map[string]int64{"overdue": 1}[second]}
	default:
		return s.runBackground(command, strings.Fields(rest))
	}
	return nil
}

func describe(view View) string {
	words := []string{string(view.Status)}
	add := func(name string, value any) {
		if text := fmt.Sprint(value); text != "" && text != "0" && text != "false" {
			words = append(words, name+"="+text)
		}
	}
	add("lapsed", view.Lapsed)
	add("pending", view.PendingReason)
	add("phase", view.Phase)
	add("tool", view.PendingTool)
	for _, wait := range view.Asks {
		add("wait", wait.Kind)
	}
	add("why", view.TerminationReason)
	if view.Error != nil {
		add("error", view.Error.Code)
	}
	add("text", view.Text)
	add("tokens", view.Usage.Total)
	add("commands", view.Work.Commands)
	add("failed", view.Work.FailedCommands)
	add("subagents", view.Subagents)
	add("subagentTokens", view.SubagentUsage.Total)
	add("unread", view.SubagentsUnread)
	add("rejected", len(view.Rejections))
	add("round", view.Progress.GoalRound)
	add("jobs", view.Jobs)
	add("reminders", view.Reminders)
	add("person", view.PersonJoined)
	add("more", view.MoreComing)
	for _, followUp := range view.FollowUps {
		add("then", "("+describe(followUp)+")")
	}
	add("reason", view.Reason[:min(len(view.Reason), 40)])
	return strings.TrimSpace(strings.Join(words, " "))
}

func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/*.txt")
	if len(files) == 0 {
		t.Fatal("no scenario files")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			text, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			s, lines := newSession(), strings.Split(string(text), "\n")
			for i, line := range lines {
				switch line = strings.TrimSpace(line); {
				case line == "" || line[0] == '#':
				case line[0] == '?':
					id, _, _ := strings.Cut(line[2:], " ")
					if lines[i] = fmt.Sprintf("? %s -> %s", id, describe(s.judge(id))); lines[i] != line && !*rewrite {
						t.Errorf("%s:%d\n got %s\nwant %s", file, i+1, lines[i], line)
					}
				default:
					if err := s.run(line); err != nil {
						t.Fatalf("%s:%d: %v", file, i+1, err)
					}
				}
			}
			if *rewrite {
				if err := os.WriteFile(file, []byte(strings.Join(lines, "\n")), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
}
