package transcript

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"dshmcp/logtail"
)

// asked tells of a call that puts something to a person. It is zero for any other.
func (c call) asked() Utterance {
	switch {
	case c.isQuestion():
		return Utterance{Source: Question, Time: c.time, Text: questionsIn(c.Arguments)}
	case c.isPlanReview():
		return Utterance{Source: Question, Kind: "plan review", Time: c.time, Text: gjson.Get(c.Arguments, "plan").Str}
	}
	return Utterance{}
}

// questionsIn words the arguments of the question tool.
func questionsIn(arguments string) string {
	var lines []string
	for _, question := range gjson.Get(arguments, "questions").Array() {
		text := question.Get("question").Str
		if header := question.Get("header").Str; header != "" {
			text = header + ": " + text
		}
		lines = append(lines, text)
		for _, option := range question.Get("options").Array() {
			lines = append(lines, "- "+option.Get("label").Str)
		}
	}
	return cmp.Or(strings.Join(lines, "\n"), arguments)
}

// answered tells of the result of a question or a plan's review. One that holds no answer is quoted: it says why not.
func (c call) answered(result logtail.ToolResult, time int64) Utterance {
	said := Utterance{Source: Answer, Time: time}
	switch {
	case result.Effect.Kind == logtail.LeftQuestionOpen:
		said.Kind, said.Text = "not given in time", "The agent went on. The question stays open."
		return said
	case c.isPlanReview():
		said.Text = verdictIn(result.Text)
	case !result.IsError:
		said.Text = answersIn(result.Text, c.Arguments)
	}
	if said.Text == "" {
		said.Kind, said.Text, said.Failed = "not given", result.Text, true
	}
	if wasInterrupted(result) {
		said.Text = "DSH stopped first."
	}
	return said
}

// verdictIn words what DSH tells an agent of its plan's review. It is empty if that holds no verdict.
func verdictIn(text string) string {
	if strings.HasPrefix(text, "Plan approved") {
		return "Approved."
	}
	_, rest, isSentBack := strings.Cut(text, "The user chose to keep planning")
	if !isSentBack {
		return ""
	}
	_, feedback, _ := strings.Cut(rest, "their feedback: ")
	return strings.TrimSpace("Keep planning. " + feedback)
}

// answersIn words the answers in a text, each after its question if there are several. It is empty if there are none.
func answersIn(text, asking string) string {
	var lines []string
	questions, answers := gjson.Get(asking, "questions").Array(), gjson.Get(text, "answers").Array()
	for _, answer := range answers {
		line, id := choicesIn(answer), answer.Get("id").Str
		// Questions may share an id, so each is taken once.
		label := id
		if i := slices.IndexFunc(questions, func(q gjson.Result) bool { return q.Get("id").Str == id }); i >= 0 {
			label = cmp.Or(questions[i].Get("question").Str, id)
			questions = slices.Delete(questions, i, i+1)
		}
		if len(answers) > 1 {
			line = label + " → " + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func choicesIn(answer gjson.Result) string {
	var parts []string
	for _, label := range answer.Get("selected").Array() {
		parts = append(parts, label.Str)
	}
	if custom := answer.Get("custom").Str; custom != "" {
		parts = append(parts, custom)
	}
	return cmp.Or(strings.Join(parts, ", "), "(skipped)")
}
