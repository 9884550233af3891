package news

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"dshmcp/actors/status"
	"dshmcp/internal/dev/scenario"
	"dshmcp/persistence"
)

// player stands in for the tasks, the database and the caller's actor. Its commands are listed in testdata/README.
type player struct {
	now      time.Time
	tasks    map[string]*Task
	listener Listener
	sends    Sends
	wait     *Wait
	replies  int
	owed     Owed
}

func newPlayer() scenario.Player {
	p := &player{now: time.Unix(1000, 0), tasks: map[string]*Task{}}
	p.listener = Listener{"me", persistence.Connection(p.now.UnixMicro())}
	return p.play
}

func (p *player) play(words []string) (string, error) {
	p.now = p.now.Add(time.Microsecond)
	switch words[0] {
	case "delegate":
		p.delegate(words[1])
	case "is":
		p.set(words[1], words[2:])
	case "report":
		mailbox := &p.tasks[words[1]].Mailbox
		mailbox.Reports = append(mailbox.Reports, persistence.Report{Seq: mailbox.LastSeq() + 1, Kind: words[2]})
	case "sending":
		p.sends.Starting, _ = strconv.Atoi(words[1])
		p.sends.Continuing, _ = strconv.Atoi(words[2])
	case "as":
		p.listener.Caller = words[1]
	case "reconnect":
		p.listener.Connection = persistence.Connection(p.now.UnixMicro())
	case "older":
		p.eachTelling(func(telling *persistence.Telling) { telling.Connection-- })
	case "lose":
		p.eachTelling(func(telling *persistence.Telling) { telling.Lost = true })
	case "confirm":
		for _, task := range p.tasks {
			task.Tellings = nil
		}
	case "wait", "poll":
		p.open(words)
		return p.look(), nil
	case "after":
		pause, err := time.ParseDuration(words[1])
		p.now = p.now.Add(pause)
		return p.look(), err
	case "heard":
		return fmt.Sprint(p.tasks[words[1]].WasHeard()), nil
	case "owed":
		return p.playOwed(words[1], words[2:])
	case "look":
		return p.look(), nil
	default:
		return "", fmt.Errorf("unknown command %q", words)
	}
	return "", nil
}

func (p *player) playOwed(command string, words []string) (string, error) {
	switch command {
	case "add":
		sharing := map[string]Sharing{"processes": SharedByProcesses, "requests": SharedByRequests}[words[1]]
		p.owed.Add(OwedOutcome{Sharing: sharing, Subject: words[0][:1], RequestID: words[0]})
	case "began":
		p.owed.WaitBegan()
	case "ended":
		p.owed.WaitEnded(words, p.now)
	case "after":
		pause, err := time.ParseDuration(words[0])
		p.now = p.now.Add(pause)
		return "", err
	case "due", "due-with-news":
		var keys []string
		for _, outcome := range p.owed.Due(Query{SessionIDs: words}, command == "due-with-news", p.now) {
			keys = append(keys, outcome.Key())
		}
		return fmt.Sprint(keys), nil
	default:
		return "", fmt.Errorf("unknown command %q", command)
	}
	return "", nil
}

func (p *player) eachTelling(change func(*persistence.Telling)) {
	for _, task := range p.tasks {
		for i := range task.Tellings {
			change(&task.Tellings[i])
		}
	}
}

func (p *player) cursor(task *Task) persistence.Cursor {
	if _, known := task.Cursors[p.listener.Caller]; !known {
		task.Cursors[p.listener.Caller] = persistence.Cursor{Marks: map[string]persistence.Mark{}}
	}
	return task.Cursors[p.listener.Caller]
}

// delegate takes the task's id from the request's first letter.
func (p *player) delegate(requestID string) {
	sessionID := requestID[:1]
	if p.tasks[sessionID] == nil {
		record := persistence.Task{SessionID: sessionID, Origin: persistence.Created}
		p.tasks[sessionID] = &Task{Record: record, Cursors: map[string]persistence.Cursor{}}
	}
	task := p.tasks[sessionID]
	record := persistence.Request{ID: requestID, State: persistence.Sent}
	task.Requests = append(task.Requests, Request{record, status.View{Status: status.Running}})
	p.cursor(task).Marks[requestID] = persistence.Mark{}
	if p.wait != nil && p.wait.OnOwnTasks() {
		p.wait.Expect(sessionID, p.now)
	}
}

func (p *player) set(requestID string, words []string) {
	view := status.View{Status: status.Status(words[0])}
	for _, word := range words[1:] {
		switch name, value, _ := strings.Cut(word, "="); name {
		case "more":
			view.MoreComing = true
		case "down":
			view.HostDown = true
		case "lapsed":
			view.Lapsed = true
		case "asks":
			view.Asks = []status.Ask{{ID: value}}
		case "then":
			count, _ := strconv.Atoi(value)
			view.FollowUps = make([]status.View, count)
		}
	}
	requests := p.tasks[requestID[:1]].Requests
	requests[slices.IndexFunc(requests, func(r Request) bool { return r.Record.ID == requestID })].View = view
}

func (p *player) open(words []string) {
	query := Query{Timeout: time.Minute, UntilAll: slices.Contains(words, "all")}
	query.Detaches = slices.Contains(words, "detach")
	if slices.Contains(words, "once") {
		query.Timeout = 0
	}
	for _, word := range words[1:] {
		if p.tasks[word] != nil {
			query.SessionIDs = append(query.SessionIDs, word)
		}
	}
	if words[0] == "poll" {
		query.Poll = &Poll{}
	}
	p.wait = NewWait(query, p.listener, p.now)
	for _, sessionID := range slices.Sorted(maps.Keys(p.tasks)) {
		_, own := p.tasks[sessionID].Cursors[p.listener.Caller]
		if query.OnOwnTasks() && own || slices.Contains(query.SessionIDs, sessionID) {
			p.wait.Expect(sessionID, p.now)
		}
	}
}

func (p *player) look() string {
	for _, s := range p.wait.subjects {
		p.wait.Show(p.tasks[s.sessionID])
	}
	verdict := p.wait.Look(p.now, p.sends)
	if !verdict.Ready {
		return fmt.Sprint("holds for ", verdict.Again.Sub(p.now).Round(time.Millisecond))
	}
	var told []string
	var given []Given
	for _, item := range verdict.News {
		told = append(told, describe(item))
		given = append(given, Given{item.Task.Record.SessionID, item.Request.Record.ID, item.After + int64(len(item.Unread))})
	}
	p.replies++
	handover := p.wait.Hand(given, strconv.Itoa(p.replies), p.now)
	for _, claim := range handover.Claims {
		p.store(claim)
	}
	result := fmt.Sprint("[", strings.Join(told, ", "), "] remaining=", p.wait.Remaining(handover.Open, p.sends))
	if verdict.Detached {
		result = "detached " + result
	}
	p.wait = nil
	return result
}

func (p *player) store(claim persistence.Claim) {
	task := p.tasks[claim.Telling.Subject]
	cursor := p.cursor(task)
	cursor.MessageSeq = claim.Next.MessageSeq
	maps.Copy(cursor.Marks, claim.Next.Marks)
	task.Cursors[p.listener.Caller] = cursor
	task.Tellings = slices.DeleteFunc(task.Tellings, func(t persistence.Telling) bool {
		return slices.Contains(claim.Replaces, t.ID)
	})
	if claim.Telling.ID != "" {
		task.Tellings = append(task.Tellings, claim.Telling)
	}
}

func describe(item Item) string {
	text := item.Request.Record.ID + " " + string(item.Request.Status)
	for _, report := range item.Unread {
		text += fmt.Sprint(" #", report.Seq)
	}
	if start, end := item.FollowUpRange(); end > 0 {
		text += fmt.Sprintf(" then=%d..%d", start+1, end)
	}
	if item.Repeated() {
		text += " repeated"
	}
	return text
}

func TestScenarios(t *testing.T) { scenario.Run(t, newPlayer) }
