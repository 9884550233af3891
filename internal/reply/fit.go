package reply

import (
	"encoding/json"
	"math"
	"slices"

	"dshmcp/actors/news"
	"dshmcp/persistence"
)

const (
	maxMessages = 20
	// CutMarks is the room that saying what was cut can take in one text's fields.
	CutMarks = len(`,"outputTruncated":true,"nextOffset":0000000000`)
	// leastText is the room that a text is sure of before another task is let into the reply.
	leastText = 200
)

// text is one of an update's long texts, set aside while the rest is measured.
type text struct {
	whole  string
	slot   *string
	ending *Ending
}

// Tell fits as much of a wait's news as it can into the room that the query gives.
// It returns the updates, and what they hand over.
func Tell(items []news.Item, query news.Query) (updates []*Update, given []news.Given) {
	isPoll := query.Poll != nil
	lastReport := map[string]int64{}
	var told []news.Item
	for i, update := range fit(items, query.Room, !isPoll) {
		if isPoll || items[i].Changed() || len(update.Messages) > 0 {
			updates, told = append(updates, update), append(told, items[i])
			lastReport[update.SessionID] = max(lastReport[update.SessionID], update.NextMessageSeq)
		}
	}
	// The reports are the task's, so all its requests give one position.
	for i, update := range updates {
		update.NextMessageSeq = lastReport[update.SessionID]
		update.HasMoreMessages = update.NextMessageSeq < told[i].Task.Mailbox.LastSeq()
		given = append(given, news.Given{
			SessionID: update.SessionID, RequestID: update.RequestID, LastReport: update.NextMessageSeq,
		})
	}
	return updates, given
}

// updateOf describes an item with no reports yet.
func updateOf(item news.Item) Update {
	start, end := item.FollowUpRange()
	update := Update{
		State:           StateOf(item.Task, item.Request),
		Messages:        []persistence.Report{},
		NextMessageSeq:  item.After,
		HasMoreMessages: len(item.Unread) > 0,
		Repeated:        item.Repeated(),
	}
	if len(update.FollowUps) > 0 {
		update.FollowUps = update.FollowUps[start:end]
	}
	return update
}

// fit turns items into updates that take at most room bytes together, with a
// comma each. It returns an update for a leading run of the items, at least one.
// States come first, then whole reports, then a fair share of each long text.
func fit(items []news.Item, room int, named bool) []*Update {
	var updates []*Update
	var texts []text
	for _, it := range items {
		update := updateOf(it)
		if named {
			update.TaskName = TaskName(it.Task.Record.Name, "")
		}
		own := update.setTextsAside()
		size := update.shrink(room/2/len(items), room/2) + len(own)*CutMarks + len(`,00000000000`)
		reserved := (len(texts)+len(own))*leastText + firstReportSize(items[:len(updates)+1])
		if len(updates) > 0 && size+reserved > room {
			break
		}
		updates, texts, room = append(updates, &update), append(texts, own...), room-size
	}

	wanted := 0
	for _, t := range texts {
		wanted += len(t.whole)
	}
	room -= addReports(items, updates, room, room-min(wanted, room/2))

	slices.SortStableFunc(texts, func(a, b text) int { return len(a.whole) - len(b.whole) })
	for i, t := range texts {
		start, used := FitText(t.whole, room/(len(texts)-i))
		*t.slot, room = start, room-used
		t.ending.OutputTruncated = len(start) < len(t.whole)
		if t.ending.OutputTruncated {
			t.ending.NextOffset = new(len(start))
		}
	}
	return updates
}

func (u *Update) setTextsAside() (texts []text) {
	setAside := func(ending *Ending) {
		for _, slot := range []*string{ending.Output, ending.PartialOutput} {
			if slot != nil {
				texts = append(texts, text{*slot, slot, ending})
				*slot = ""
			}
		}
	}
	setAside(&u.Ending)
	for i := range u.FollowUps {
		setAside(&u.FollowUps[i].Ending)
	}
	return texts
}

// shrink cuts the lists of evidence to fit share and the details of a wait to fit most, and returns the size.
func (u *Update) shrink(share, most int) int {
	evidence := []*Evidence{&u.Evidence}
	for i := range u.FollowUps {
		u.FollowUps[i].Error = clipFailure(u.FollowUps[i].Error, 100)
		evidence = append(evidence, &u.FollowUps[i].Evidence)
	}
	for kept := maxListed; ; kept /= 2 {
		for _, e := range evidence {
			e.cutLists(kept)
		}
		if kept == 0 || !slices.ContainsFunc(evidence, (*Evidence).hasLists) || len(Encode(u)) <= share {
			break
		}
	}
	if len(u.FollowUps) > 0 && len(Encode(u)) > most {
		for _, e := range evidence {
			e.clipTexts()
		}
	}
	if waiting := u.Waiting; waiting != nil {
		whole := waiting.Detail
		for longest := most; len(Encode(u)) > most && len(waiting.Detail) > 0; longest /= 2 {
			if longest < leastText/4 {
				whole = whole[:len(whole)/2]
			}
			waiting.Detail, waiting.Truncated = clipDetail(whole, max(longest, leastText/4)), true
		}
	}
	return len(Encode(u))
}

// clipDetail shortens every string but the ids and labels that an answer must repeat.
func clipDetail(detail []json.RawMessage, longest int) []json.RawMessage {
	var shorten func(key string, value any) any
	shorten = func(key string, value any) any {
		switch value := value.(type) {
		case string:
			if key != "id" && key != "label" {
				return Clip(value, longest)
			}
		case []any:
			for i := range value {
				value[i] = shorten(key, value[i])
			}
		case map[string]any:
			for key := range value {
				value[key] = shorten(key, value[key])
			}
		}
		return value
	}
	clipped := make([]json.RawMessage, len(detail))
	for i, entry := range detail {
		var value any
		_ = json.Unmarshal(entry, &value) // it was decoded once already
		clipped[i] = Encode(shorten("", value))
	}
	return clipped
}

func firstReportSize(items []news.Item) int {
	for _, it := range items {
		if len(it.Unread) > 0 {
			return len(Encode(it.Unread[0])) + 1
		}
	}
	return 0
}

// addReports deals whole reports to the updates in turn within share, and returns
// the room used. The first may take all the room, so that every reply makes progress.
func addReports(items []news.Item, updates []*Update, room, share int) (used int) {
	for page := range maxMessages {
		for i, update := range updates {
			if len(update.Messages) != page || len(items[i].Unread) == page {
				continue
			}
			report := items[i].Unread[page]
			size := len(Encode(report)) + 1
			if used == 0 && size > room {
				const mark = "…[cut: dsh_read the transcript]"
				_, whole := FitText(report.Message, math.MaxInt)
				start, _ := FitText(report.Message, room-(size-whole)-len(mark))
				report.Message = start + mark
				size = len(Encode(report)) + 1
			} else if used > 0 && used+size > share {
				continue
			}
			used += size
			update.Messages = append(update.Messages, report)
			update.NextMessageSeq, update.HasMoreMessages = report.Seq, len(items[i].Unread) > page+1
		}
	}
	return used
}
