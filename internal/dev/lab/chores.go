package lab

import (
	"fmt"
	"regexp"
	"strings"
)

// Chores is a whole job for the demo and the fault run: a plan that finds its own items, and has each change reviewed.
// Its number says how many sets of notes there are to clear of their TODOs. A set has one note for each kind of agent:
//
//	easy   is done at once
//	twice  has a second TODO, which its agent overlooks, and so takes a second round
//	hush   is only hidden from the search, until its reviewer objects
//	hard   is given up, until it is escalated
type Chores int

// Files are what the repository must have at the start.
func (c Chores) Files() map[string]string {
	files := map[string]string{}
	for set := range c {
		for _, kind := range []string{"easy", "hush", "hard"} {
			files[fmt.Sprintf("notes/%s-%d", kind, set)] = "A note.\nTODO first\n"
		}
		files[fmt.Sprintf("notes/twice-%d", set)] = "A note.\nTODO first\nTODO second\n"
	}
	return files
}

// Tasks is how many complete: five for each set, the survey, and one for each of its two findings.
func (c Chores) Tasks() int64 { return 5*int64(c) + 3 }

// Plan is the arguments of dsh_plan. Give ChoresAgent to Model.Improvise first.
func (c Chores) Plan() map[string]any {
	return object{
		"name": "chores", "finalCheck": "! grep -r TODO notes", "maxCost": 5,
		"escalate": object{"reasoningEffort": "max"},
		"tasks": []object{
			{
				"name": "clear", "instruction": "Clear the TODOs in {item}.", "rounds": 3,
				"itemsCommand": `grep -r TODO notes | grep -v ignored | tr : '\t'`,
				"review":       "Object if a TODO is hidden and not done.",
			},
			{
				"name": "survey", "instruction": "Which topics lack a note?", "permissions": "read-only",
				"outputSchema": object{"type": "object", "required": []string{"topics"}},
			},
			{"name": "write", "instruction": "Write notes/{item}.", "itemsFrom": "survey.topics"},
		},
	}
}

var choresNote = regexp.MustCompile(`(?:Clear the TODOs in|Write) (notes/[\w-]+)`)

// ChoresAgent plays every agent and reviewer of Chores. It does its work again at any later prompt.
func ChoresAgent(call ModelCall) Step {
	if call.Messages[len(call.Messages)-1].Role == "tool" {
		return Say("Done.")
	}
	var told strings.Builder
	for _, message := range call.Messages {
		told.WriteString(message.Text + "\n")
	}
	says := func(words string) bool { return strings.Contains(told.String(), words) }
	submit := func(result object) Step { return Step{Tool: "submit_result", Args: result} }
	const objection = "This only hides the TODO."
	switch {
	case says("You review a change") && says("+TODO ignored"):
		return submit(object{"approve": false, "objections": []string{objection}})
	case says("You review a change"):
		return submit(object{"approve": true})
	case says("Which topics lack a note?"):
		return submit(object{"topics": []string{"prices", "taxes"}})
	}
	named := choresNote.FindStringSubmatch(told.String())
	if named == nil {
		return GiveUp("This is no chore.")
	}
	rewrite := func(text string) Step { return Bash(fmt.Sprintf("printf 'A note.\\n%s' > %s", text, named[1])) }
	switch kind, _, _ := strings.Cut(named[1], "-"); {
	case kind == "notes/twice" && says("TODO first"):
		return rewrite(`TODO second\n`)
	case kind == "notes/hush" && !says(objection):
		return rewrite(`TODO ignored\n`)
	case kind == "notes/hard" && call.Effort != "max":
		return GiveUp("This is too hard.")
	}
	return rewrite("")
}
