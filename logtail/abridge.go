package logtail

import "bytes"

const (
	// tailBytes of a tool's output hold its exit marker, if it has one.
	tailBytes = 64
	// footerBytes hold a note that follows the marker, with the path that it may name.
	footerBytes = 1024
)

// bulk gives, for a type of row, what opens each of its long texts that Brief does
// not keep. None can match inside a string, where its quotes would be escaped.
var bulk = map[string][]byte{
	"tool/result": []byte(`"text":"`), "assistant/message": []byte(`"type":"reasoning","text":"`),
}

// abridge cuts each string that follows opening down to its tail, in place. Tool output and reasoning
// are most of a log, and each field that gjson looks up behind them would scan them again.
func abridge(row, opening []byte) []byte {
	short := row[:0]
	for {
		before, rest, _ := bytes.Cut(row, opening)
		end := closingQuote(rest)
		if end < 0 {
			return append(short, row...)
		}
		text := rest[:end]
		if cut := end - keptBytes(text); cut > 0 {
			text = bytes.TrimLeft(text[cut:], `\"`) // the cut may fall inside an escape
		}
		short = append(short, row[:len(before)+len(opening)]...)
		short, row = append(append(short, text...), '"'), rest[end+1:]
	}
}

// keptBytes is how much of a text's end the decoders need.
func keptBytes(text []byte) int {
	if bytes.HasPrefix(text, []byte(reminderOpening)) || bytes.HasPrefix(text, []byte(pendingOpening)) {
		return len(text)
	}
	for _, footer := range footers {
		if bytes.HasSuffix(text, []byte(footer.closing)) {
			return len(footers)*footerBytes + 2*tailBytes
		}
	}
	return 2 * tailBytes
}

// closingQuote is the index of the first quote that is not escaped, or -1.
func closingQuote(text []byte) int {
	for end := 0; ; end++ {
		next := bytes.IndexByte(text[end:], '"')
		if next < 0 {
			return -1
		}
		end += next
		backslashes := 0
		for backslashes < end && text[end-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return end
		}
	}
}
