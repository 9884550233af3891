package reply

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"dshmcp/actors/news"
	"dshmcp/actors/status"
	"dshmcp/internal/checkout/gitwork"
	"dshmcp/logtail"
	"dshmcp/persistence"
)

// randomText is up to most characters, of every size that JSON gives one.
func randomText(random *rand.Rand, most int) string {
	alphabet := []string{"a", "\"", "\n", "\x01", "é", "结", "\u2028", "😀", "<"}
	unit := alphabet[random.IntN(len(alphabet))] + alphabet[random.IntN(len(alphabet))]
	return strings.Repeat(unit, random.IntN(most/2)>>random.IntN(8))
}

func randomTask(random *rand.Rand, id string) *news.Task {
	task := &news.Task{Record: persistence.Task{SessionID: id, Origin: persistence.Created, Name: randomText(random, 60)}, Cursors: map[string]persistence.Cursor{}}
	task.Folder = "/folder"
	for i := range random.IntN(30) >> random.IntN(3) {
		task.Mailbox.Reports = append(task.Mailbox.Reports, persistence.Report{Seq: int64(i + 1), Kind: "progress", Message: randomText(random, 4000)})
	}
	marks := map[string]persistence.Mark{}
	for i := range 1 + random.IntN(2) {
		request := news.Request{Record: persistence.Request{ID: fmt.Sprint(id, "-", i)}, View: status.View{Status: status.Completed, Turn: 1, Text: randomText(random, 40000)}}
		switch random.IntN(5) {
		case 0:
			request.Status, request.Error = status.Failed, &logtail.Failure{Message: randomText(random, 5000)}
			request.Retry = &logtail.Retry{Error: *request.Error}
		case 1:
			detail := Encode(map[string]any{"id": "q", "question": randomText(random, 40000), "options": []any{map[string]any{"label": "yes"}}})
			if i == 0 {
				request.Status, request.Asks = status.Waiting, []status.Ask{{Kind: "user-question", Detail: slices.Repeat([]json.RawMessage{detail}, 1+random.IntN(4))}}
			}
		case 2:
			request.Record.Changes = string(Encode(Changes{Files: slices.Repeat([]gitwork.FileChange{{Path: randomText(random, 200)}}, random.IntN(200))}))
		case 3:
			file := logtail.Deliverable{Path: randomText(random, 200)}
			request.Deliverables = slices.Repeat([]logtail.Deliverable{file}, random.IntN(200))
			request.Rejections = []status.Rejection{{ToolName: "bash", Reason: randomText(random, 2000)}}
			request.Directory = randomText(random, 2000)
			request.SubagentDirectories = []string{randomText(random, 2000)}
			request.SubagentUsage.Total, request.PersonJoined = 1, true
			request.FollowUps = slices.Repeat([]status.View{request.View}, random.IntN(6))
		}
		task.Requests, marks[request.Record.ID] = append(task.Requests, request), persistence.Mark{}
	}
	task.Cursors["caller"] = persistence.Cursor{Marks: marks}
	return task
}

// However much news there is, each reply fits, and together they tell each piece of it, reports once and in order.
func TestRepliesFitAndLoseNothing(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 3))
		limit := []int{4000, 12000, 32000}[seed%3]
		tasks := map[string]*news.Task{}
		query := news.Query{Room: limit - UpdatesFrame}
		for i := range 1 + random.IntN(12) {
			id := fmt.Sprint("task", i)
			tasks[id], query.SessionIDs = randomTask(random, id), append(query.SessionIDs, id)
		}
		reports, told := map[string]int64{}, map[string]bool{}
		for {
			var now time.Time
			wait := news.NewWait(query, news.Listener{Caller: "caller"}, now)
			for _, id := range query.SessionIDs {
				wait.Expect(id, now)
				wait.Show(tasks[id])
			}
			verdict := wait.Look(now, news.Sends{})
			if len(verdict.News) == 0 {
				break
			}
			updates, given := Tell(verdict.News, query)
			reply := Updates{Tasks: updates, Remaining: len(tasks)}
			if size := len(Encode(reply)); size > limit || len(reply.Tasks) == 0 {
				t.Fatalf("seed %d: a reply of %d tasks has %d bytes, over %d", seed, len(reply.Tasks), size, limit)
			}
			for _, update := range reply.Tasks {
				told[update.RequestID] = true
				for _, report := range update.Messages {
					if reports[update.SessionID]++; report.Seq != reports[update.SessionID] {
						t.Fatalf("seed %d: report %d came as number %d", seed, report.Seq, reports[update.SessionID])
					}
				}
				request, _ := tasks[update.SessionID].Find(update.RequestID, nil)
				if output := update.Output; output != nil && (!utf8.ValidString(*output) || !strings.HasPrefix(request.Text, *output) ||
					update.OutputTruncated != (*output != request.Text) || update.OutputTruncated && *update.NextOffset != len(*output)) {
					t.Fatalf("seed %d: %d of %d bytes given, truncated %t", seed, len(*output), len(request.Text), update.OutputTruncated)
				}
			}
			for _, claim := range wait.Hand(given, "telling", now).Claims {
				cursors := tasks[claim.Task.SessionID].Cursors
				for id, mark := range claim.Next.Marks {
					cursors["caller"].Marks[id] = mark
				}
				cursors["caller"] = persistence.Cursor{MessageSeq: claim.Next.MessageSeq, Marks: cursors["caller"].Marks}
			}
		}
		for id, task := range tasks {
			if reports[id] != task.Mailbox.LastSeq() || slices.ContainsFunc(task.Requests, func(r news.Request) bool { return !told[r.Record.ID] }) {
				t.Fatalf("seed %d: %s had %d of %d reports told, and requests %v", seed, id, reports[id], task.Mailbox.LastSeq(), told)
			}
		}
	}
}

func TestFitTextCountsAsJSONDoes(t *testing.T) {
	for r := range rune(0x3000) {
		for _, text := range []string{string(r), string([]byte{byte(r)})} {
			if _, used := FitText(text, 100); used != len(Encode(text))-len(`""`) {
				t.Fatalf("%q counts as %d bytes, and is %s", text, used, Encode(text))
			}
		}
	}
}
