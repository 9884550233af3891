package service

import (
	"encoding/json"
	"math"
	"slices"
)

const (
	maxMessages     = 20
	maxChangedFiles = 50
	// cutMarks is the room that saying what was cut can take in one text's fields.
	cutMarks = len(`,"outputTruncated":true,"nextOffset":0000000000`)
	// leastText is the room that a text is sure of before another task is let into the reply.
	leastText = 200
)

// text is one of an update's long texts, set aside while the rest is measured.
type text struct {
	whole      string
	slot       *string
	ending     *Ending
	nextOffset **int
}

// fit turns items into updates that take at most room bytes together, with a
// comma each. It returns an update for a leading run of the items, at least one.
// States come first, then whole reports, then a fair share of each long text.
func fit(items []item, room int, named bool) []*Update {
	var updates []*Update
	var texts []text
	for _, it := range items {
		update := it.update()
		if named {
			update.TaskName = it.snapshot.Task.Name
		}
		own := update.setTextsAside()
		size := update.shrink(room/2/len(items), room/2) + len(own)*cutMarks + len(`,00000000000`)
		if len(updates) > 0 && size+(len(texts)+len(own))*leastText+firstReportSize(items[:len(updates)+1]) > room {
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
		start, used := fitText(t.whole, room/(len(texts)-i))
		*t.slot, room = start, room-used
		if t.ending.OutputTruncated = len(start) < len(t.whole); t.ending.OutputTruncated && t.nextOffset != nil {
			*t.nextOffset = new(len(start))
		}
	}
	return updates
}

func (u *Update) setTextsAside() (texts []text) {
	setAside := func(ending *Ending, nextOffset **int) {
		for _, slot := range []*string{ending.Output, ending.PartialOutput} {
			if slot != nil {
				texts = append(texts, text{*slot, slot, ending, nextOffset})
				*slot = ""
			}
		}
	}
	setAside(&u.Ending, &u.NextOffset)
	for i := range u.FollowUps {
		setAside(&u.FollowUps[i].Ending, nil)
	}
	return texts
}

// shrink cuts the list of files to fit share and the details of a wait to fit most, and returns the size.
func (u *Update) shrink(share, most int) int {
	if changes := u.Changes; changes != nil {
		all := changes.Files
		for kept := min(len(all), maxChangedFiles); ; kept /= 2 {
			if changes.Files, changes.MoreFiles = all[:kept], len(all)-kept; kept == 0 || len(Encode(u)) <= share {
				break
			}
		}
	}
	for i := range u.FollowUps {
		u.FollowUps[i].Error = clipFailure(u.FollowUps[i].Error, 100)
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
				return clip(value, longest)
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
		decodeStored(string(entry), &value)
		clipped[i] = Encode(shorten("", value))
	}
	return clipped
}

func firstReportSize(items []item) int {
	for _, it := range items {
		if len(it.unread) > 0 {
			return len(Encode(it.unread[0])) + 1
		}
	}
	return 0
}

// addReports deals whole reports to the updates in turn within share, and returns
// the room used. The first may take all the room, so that every reply makes progress.
func addReports(items []item, updates []*Update, room, share int) (used int) {
	for page := range maxMessages {
		for i, update := range updates {
			if len(update.Messages) != page || len(items[i].unread) == page {
				continue
			}
			report := items[i].unread[page]
			size := len(Encode(report)) + 1
			if used == 0 && size > room {
				const mark = "…[cut: dsh_read the transcript]"
				_, whole := fitText(report.Message, math.MaxInt)
				start, _ := fitText(report.Message, room-(size-whole)-len(mark))
				report.Message = start + mark
				size = len(Encode(report)) + 1
			} else if used > 0 && used+size > share {
				continue
			}
			used += size
			update.Messages = append(update.Messages, report)
			update.NextMessageSeq, update.HasMoreMessages = report.Seq, len(items[i].unread) > page+1
		}
	}
	return used
}
