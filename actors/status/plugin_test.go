package status_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"dshmcp/actors/status"
	"dshmcp/internal/dev/lab"
	"dshmcp/internal/dsh/plugin"
	"dshmcp/logtail"
)

// The status machine and the plugin's works.mjs each decide whose work a turn is: one for outcomes, the other for
// budgets and stops. This plays the same logs through both.

type object = map[string]any

// story writes a session's log at random, in DSH's own words.
type story struct {
	random *rand.Rand
	events []object
	inbox  map[string]int
	turn   int
	isOpen bool
	// alive are the last messages that the subagents, jobs and reminders have yet to send.
	alive []object
}

func (s *story) log(kind string, data object) {
	data["turn"] = s.turn
	s.events = append(s.events, object{"type": kind, "seq": len(s.events), "time": len(s.events) + 1, "data": data})
}

func textMessage(source object, text string) object {
	return object{"source": source, "content": []object{{"type": "text", "text": text}}}
}

func (s *story) enqueue(target string, message object) {
	message["id"] = fmt.Sprint("message-", len(s.events))
	s.log("agent/inbox/spliced", object{"target": target, "start": s.inbox[target], "inserted": []object{message}})
	s.inbox[target]++
}

func (s *story) claim(target string, count int) {
	if count > 0 {
		s.log("agent/inbox/spliced", object{"target": target, "start": 0, "removedCount": count, "inserted": []object{}})
		s.inbox[target] -= count
	}
}

// step calls the model, which either answers or starts something.
func (s *story) step() {
	s.claim("next-step", s.inbox["next-step"])
	s.log("step/start", object{"step": len(s.events)})
	s.log("assistant/message", object{"step": len(s.events), "message": textMessage(nil, "said")})
	number := fmt.Sprint(len(s.events))
	switch s.random.IntN(6) {
	case 0:
		settled := textMessage(object{"kind": "subagent-settled", "senderSessionId": "child-" + number}, "")
		s.call("subagent", "started subagent child-"+number, settled)
	case 1:
		ended := textMessage(object{"kind": "tool-jobs"}, "background job bash-"+number+" finished")
		s.call("bash", "started background job bash-"+number, ended)
	case 2:
		due := textMessage(object{"kind": "schedule"}, `schedule_id_json: "schedule-`+number+`"`)
		s.call("schedule_create", `{"id":"schedule-`+number+`","kind":"after"}`, due)
	}
}

func (s *story) call(tool, result string, lastMessage object) {
	id := fmt.Sprint("call-", len(s.events))
	s.log("tool/call", object{"callId": id, "name": tool, "arguments": "{}"})
	s.log("tool/result", object{"message": textMessage(object{"callId": id}, result)})
	s.alive = append(s.alive, lastMessage)
}

func (s *story) move() {
	target := "next-turn"
	if s.isOpen && s.random.IntN(3) > 0 {
		target = "next-step"
	}
	switch choice := s.random.IntN(8); {
	case choice == 0:
		s.enqueue(target, textMessage(object{"kind": "user", "rpcId": fmt.Sprint("request-", len(s.events))}, "do it"))
	case choice < 3 && len(s.alive) > 0:
		i := s.random.IntN(len(s.alive))
		s.enqueue(target, s.alive[i])
		s.alive = slices.Delete(s.alive, i, i+1)
	case s.isOpen && (choice < 6 || s.inbox["next-step"] > 0):
		s.step()
	case s.isOpen:
		s.log("turn/end", object{"reason": object{"kind": "completed"}})
		s.isOpen = false
	case s.inbox["next-turn"] > 0:
		s.turn++
		s.isOpen = true
		s.log("turn/start", object{})
		s.claim("next-turn", 1)
		s.step()
	}
}

// owners is whose work the turn is at one of the model's replies.
type owners struct {
	Seq            int64
	Served, Paying []string
}

func (o owners) String() string {
	set := func(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }
	return fmt.Sprint("event ", o.Seq, " serves ", set(o.Served), " and is paid by ", set(o.Paying))
}

const ownersInThePlugin = `import { Ledger } from './ledger.mjs'
	function answer(events) {
		const ledger = new Ledger()
		const prompts = (works) => works.flatMap((work) => work.prompts)
		return events.flatMap((event) => {
			ledger.apply(event)
			const { inTurn, payers } = ledger.works
			return event.type === 'assistant/message' ? { seq: event.seq, served: prompts(inTurn), paying: prompts(payers) } : []
		})
	}`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ownersInGo(t *testing.T, path string, events []object) (all []owners) {
	log := bytes.NewBufferString(`{"type":"session","version":4,"id":"session"}` + "\n")
	for _, event := range events {
		must(t, json.NewEncoder(log).Encode(event))
	}
	must(t, os.WriteFile(path, log.Bytes(), 0o600))
	var history status.History
	_, err := logtail.Scan(path, logtail.Brief, func(event logtail.Event) {
		history.Apply(event)
		if _, isReply := event.Data.(logtail.Reply); isReply {
			served, paying := history.TurnOwners()
			all = append(all, owners{event.Seq, served, paying})
		}
	})
	must(t, err)
	return all
}

func TestThePluginGivesEachTurnToTheSameRequests(t *testing.T) {
	ledger, err := lab.StartModule(t.Context(), t.TempDir(), plugin.Files(), ownersInThePlugin)
	must(t, err)
	defer func() { must(t, ledger.Close()) }()
	path, sharedTurns := filepath.Join(t.TempDir(), "session.jsonl"), 0
	for seed := range uint64(200) {
		s := &story{random: rand.New(rand.NewPCG(seed, 5)), inbox: map[string]int{}}
		for range 100 {
			s.move()
		}
		var inPlugin []owners
		must(t, ledger.Call(s.events, &inPlugin))
		inGo := ownersInGo(t, path, s.events)
		if len(inGo) != len(inPlugin) {
			t.Fatalf("story %d has %d replies in Go, and %d in the plugin", seed, len(inGo), len(inPlugin))
		}
		for i, ours := range inGo {
			if ours.String() != inPlugin[i].String() {
				log, _ := os.ReadFile(path)
				t.Fatalf("story %d: in Go %s, and in the plugin %s\n%s", seed, ours, inPlugin[i], log)
			}
			if len(ours.Served) > len(ours.Paying) {
				sharedTurns++
			}
		}
	}
	if sharedTurns == 0 {
		t.Fatal("no story had a turn that served several works")
	}
}
