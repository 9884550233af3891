package display

import (
	"cmp"
	"fmt"
	"time"

	"dshmcp/actors"
	"dshmcp/internal/reply"
	"dshmcp/internal/service/transcript"
)

// A task may run hundreds of commands, and one may hold a whole file.
const (
	shownCommands     = 10
	shownCommandBytes = 200
)

func (s *Screen) subagents(subagents []actors.Subagent) {
	if len(subagents) == 0 {
		return
	}
	s.Say("")
	s.heading(bold, "Subagents")
	for _, subagent := range subagents {
		name := cmp.Or(subagent.Name, subagent.SessionID)
		s.heading(styleOf(subagent.Status), string(subagent.Status), name, count(subagent.Tokens)+" tokens")
	}
}

// exchanges writes what the agent has asked, and what came of it.
func (s *Screen) exchanges(exchanges []transcript.Utterance) {
	if len(exchanges) == 0 {
		return
	}
	s.Say("")
	s.heading(bold, "Asked and decided")
	for _, said := range exchanges {
		look := green
		switch {
		case said.Failed:
			look = red
		case said.Source == transcript.Question || said.Source == transcript.Approval:
			look = yellow
		}
		s.heading(look, said.Source, said.Kind, time.UnixMilli(said.Time).Format(time.DateTime), said.Reason)
		s.quote(said.Text)
	}
}

// commands writes the newest few, each with how it ended.
func (s *Screen) commands(commands []transcript.Utterance) {
	if len(commands) == 0 {
		return
	}
	var caveat string
	if len(commands) > shownCommands {
		caveat = fmt.Sprintf("the last %d of %d; --json has them all", shownCommands, len(commands))
		commands = commands[len(commands)-shownCommands:]
	}
	s.Say("")
	s.heading(bold, "Commands", caveat)
	for _, command := range commands {
		look := dim
		if command.Failed {
			look = red
		}
		s.heading(look, command.Kind, reply.Clip(command.Text, shownCommandBytes))
	}
}
