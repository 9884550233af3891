package outbox

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"dshmcp/actors/command"
	"dshmcp/internal/dev/scenario"
	"dshmcp/internal/dsh/bridge"
	"dshmcp/persistence"
)

// player's commands are listed in testdata/README.
type player struct {
	machine Machine
	now     time.Time
}

func (p *player) play(words []string) (string, error) {
	var effects []Effect
	switch words[0] {
	case "send":
		p.machine, effects = Start(sendOf(words), "req", p.now)
	case "after":
		pause, err := time.ParseDuration(words[1])
		p.now = p.now.Add(pause)
		return "", err
	default:
		event := p.eventOf(words)
		if event == nil {
			return "", fmt.Errorf("unknown command %q", words)
		}
		p.machine, effects = p.machine.Step(event, p.now)
	}
	return describe(p.machine, effects), nil
}

func sendOf(words []string) command.Send {
	send := command.Send{Fingerprint: "same"}
	if !slices.Contains(words, "new") {
		send.Task.SessionID = "A"
	}
	if slices.Contains(words, "keyed") {
		send.Key = "key"
	}
	if !slices.Contains(words, "plain") {
		send.Delegation = &command.Delegation{Worktree: slices.Contains(words, "worktree")}
	}
	return send
}

func (p *player) eventOf(words []string) Event {
	task := p.machine.Task
	switch words[0] {
	case "unused":
		return LookedUp{}
	case "found":
		return LookedUp{new(rowOf(words))}
	case "worktree":
		task.Worktree = "ours"
		return WorktreeAdded{task}
	case "created":
		return Created{words[1]}
	case "recorded":
		row := rowOf(words)
		if row.SessionID != task.SessionID {
			task = persistence.Task{SessionID: row.SessionID, Worktree: "theirs"}
		}
		return Recorded{task, row}
	case "prompted":
		return Prompted{}
	case "dropped":
		return TaskDropped{}
	case "no-host":
		return Failed{bridge.ErrNoHost}
	case "no-reply":
		return Failed{bridge.ErrInDoubt}
	case "refusal":
		return Failed{&bridge.Refusal{Code: words[1], Message: words[1]}}
	case "error":
		return Failed{errors.New("error")}
	}
	return nil
}

func rowOf(words []string) persistence.Request {
	attempt, _ := strconv.Atoi(words[3])
	row := persistence.Request{ID: "req", SessionID: words[1], State: words[2], Attempt: attempt, Fingerprint: "same"}
	if slices.Contains(words, "different") {
		row.Fingerprint = "other"
	}
	return row
}

func describe(m Machine, effects []Effect) string {
	text := fmt.Sprint(m.State, " ", effects)
	if !m.State.Final() {
		return text
	}
	sent, err := m.Result()
	for _, phrase := range []string{"Nothing was sent", "already used", "do not send it again"} {
		if err != nil && strings.Contains(err.Error(), phrase) {
			text += fmt.Sprintf(" %q", phrase)
		}
	}
	if err == nil && sent.Replayed {
		text += " replayed"
	}
	return strings.TrimSpace(text + " " + sent.Task.SessionID)
}

func TestScenarios(t *testing.T) {
	scenario.Run(t, func() scenario.Player { return (&player{now: time.Unix(1, 0)}).play })
}
