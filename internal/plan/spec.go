// Package plan is what a plan says: its fields and limits, its result schemas and its protected files.
// Its subpackage schedule decides what a plan does next.
package plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// The limits of one plan. docs/plans.md lists them.
const (
	// MaxTasks counts the tasks after their items are spread, replaced ones included.
	MaxTasks = 10_000
	// MaxDepth is the longest chain of needs.
	MaxDepth = 1_000
	// MaxBytes is all the text of one submission.
	MaxBytes = 16 << 20

	maxNeeds            = 100_000
	maxInstructionBytes = 1 << 20
	maxNameBytes        = 200
	maxItemBytes        = 1_000
	maxCommandBytes     = 16 << 10
	// maxScriptBytes keeps a command within what Linux takes as one argument.
	maxScriptBytes = 96 << 10
	// maxCompiledBytes bounds the different schemas and checks of several lines, which cost far more than prose.
	maxCompiledBytes   = 2 << 20
	maxPlanPatternSize = 10 * maxPatternSize
)

const (
	// DefaultRepairs is how often a task is sent back when the plan does not say.
	DefaultRepairs = 2
	// ItemVariable holds a task's item for its check.
	ItemVariable = "DSHMCP_ITEM"
	// ReadOnly is the permission of a task that changes nothing.
	ReadOnly = "read-only"

	itemPlaceholder = "{item}"
)

// Spec is a plan as it is submitted. The doc tags are paid for in every model request.
type Spec struct {
	Tasks []Task `json:"tasks,omitempty"`
	Rules
	PlanID         string   `json:"planId,omitempty" trim:"yes" doc:"Add or replace tasks in this plan; alone, resume it."`
	IdempotencyKey string   `json:"idempotencyKey,omitempty" trim:"yes"`
	Drop           []string `json:"drop,omitempty" trim:"yes" entries:"names" doc:"With planId: take these tasks' work out."`
}

// Rules hold for all the tasks of a plan.
type Rules struct {
	Workspace       string         `json:"workspace,omitempty" trim:"yes"`
	Name            string         `json:"name,omitempty" trim:"yes"`
	Model           string         `json:"model,omitempty" trim:"yes"`
	Check           string         `json:"check,omitempty" trim:"yes" doc:"Shell command that must pass at the start and after every merge."`
	Setup           string         `json:"setup,omitempty" trim:"yes" doc:"Replaces the checkout's dependencies, e.g. npm ci."`
	Env             map[string]any `json:"env,omitempty"`
	From            string         `json:"from,omitempty" trim:"yes" doc:"Default checkout."`
	Link            []string       `json:"link,omitempty" trim:"yes" entries:"words"`
	Protect         []string       `json:"protect,omitempty" trim:"yes" entries:"words" doc:"Globs no task may change."`
	ChangesTests    bool           `json:"changesTests,omitempty" doc:"Existing tests are meant to change."`
	Repairs         *int           `json:"repairs,omitempty" max:"20" doc:"Default 2."`
	MaxParallel     int            `json:"maxParallel,omitempty"`
	MaxTokens       int64          `json:"maxTokens,omitempty"`
	MaxCost         float64        `json:"maxCost,omitempty" doc:"US dollars."`
	FinalCheck      string         `json:"finalCheck,omitempty" trim:"yes" doc:"Must pass at the end; may fail at the start."`
	Review          string         `json:"review,omitempty" trim:"yes" doc:"What a second agent must reject in each diff."`
	ReasoningEffort string         `json:"reasoningEffort,omitempty" trim:"yes"`
	Escalate        Escalation     `json:"escalate,omitzero" doc:"For one fresh attempt after a failure."`
	Local           bool           `json:"local,omitempty" doc:"Use no other machine."`
}

// Amended returns the rules with those that an amendment may add or change.
func (r Rules) Amended(given Rules) Rules {
	r.Setup = cmp.Or(r.Setup, given.Setup)
	r.FinalCheck = cmp.Or(given.FinalCheck, r.FinalCheck)
	r.Review = cmp.Or(given.Review, r.Review)
	r.ReasoningEffort = cmp.Or(given.ReasoningEffort, r.ReasoningEffort)
	r.Escalate = cmp.Or(given.Escalate, r.Escalate)
	r.Local = r.Local || given.Local
	return r
}

// Escalation is what a task's second attempt runs on. The zero value allows none.
type Escalation struct {
	Model           string `json:"model,omitempty" trim:"yes"`
	ReasoningEffort string `json:"reasoningEffort,omitempty" trim:"yes"`
}

// IsSet reports whether there is to be a second attempt.
func (e Escalation) IsSet() bool { return e != Escalation{} }

// Task is one task of a Spec or, with Items, one for each of them.
type Task struct {
	Name            string         `json:"name,omitempty" trim:"yes"`
	Instruction     string         `json:"instruction" required:"yes"`
	Items           []string       `json:"items,omitempty" entries:"words" doc:"One task each; replaces {item}."`
	Needs           []string       `json:"needs,omitempty" trim:"yes" entries:"names" doc:"Names; gets their code and answers."`
	Check           string         `json:"check,omitempty" trim:"yes" doc:"Must pass in its folder; has $DSHMCP_ITEM."`
	OutputSchema    map[string]any `json:"outputSchema,omitempty"`
	Worktree        *bool          `json:"worktree,omitempty" doc:"Default true in Git, unless read-only."`
	ChangesTests    bool           `json:"changesTests,omitempty"`
	Model           string         `json:"model,omitempty" trim:"yes"`
	Permissions     string         `json:"permissions,omitempty" enum:"read-only,workspace-write"`
	DeadlineMs      int64          `json:"deadlineMs,omitempty"`
	MaxTokens       int64          `json:"maxTokens,omitempty"`
	ItemsCommand    string         `json:"itemsCommand,omitempty" trim:"yes" doc:"Prints the items: ITEM or ITEM<tab>DETAIL lines."`
	Rounds          int            `json:"rounds,omitempty" max:"100" doc:"Rerun itemsCommand until empty, up to this often."`
	ItemsFrom       string         `json:"itemsFrom,omitempty" trim:"yes" doc:"TASK.FIELD: a list in that task's result."`
	Review          string         `json:"review,omitempty" trim:"yes"`
	ReasoningEffort string         `json:"reasoningEffort,omitempty" trim:"yes"`
	Escalate        Escalation     `json:"escalate,omitzero"`
	Subject         string         `json:"subject,omitempty" trim:"yes" doc:"Of its commit."`
}

// FindsItems reports whether its items are known only once the plan runs.
func (t Task) FindsItems() bool { return t.ItemsCommand != "" || t.ItemsFrom != "" }

// Choice is the model and the effort of a task's first attempt, or of its second. Either may be empty.
func (t Task) Choice(rules Rules, escalated bool) (model, effort string) {
	model, effort = cmp.Or(t.Model, rules.Model), cmp.Or(t.ReasoningEffort, rules.ReasoningEffort)
	if !escalated {
		return model, effort
	}
	escalation := cmp.Or(t.Escalate, rules.Escalate)
	return cmp.Or(escalation.Model, model), cmp.Or(escalation.ReasoningEffort, effort)
}

// InstructionFor is the instruction of the task that is made for an item.
func (t Task) InstructionFor(item string) string {
	if len(t.Items) == 0 && item == "" {
		return t.Instruction
	}
	return strings.ReplaceAll(t.Instruction, itemPlaceholder, item)
}

// Variables are the plan's env as a shell takes them.
func (r Rules) Variables() map[string]string {
	variables := make(map[string]string, len(r.Env))
	for name, value := range r.Env {
		variables[name], _ = variableText(value)
	}
	return variables
}

// Validate checks all that does not depend on the workspace, on DSH or on the tasks that a plan already has.
func (s Spec) Validate() error {
	if len(s.Tasks) == 0 && s.PlanID == "" {
		return errors.New("tasks is required and must not be empty")
	}
	if len(s.Drop) > 0 && s.PlanID == "" {
		return errors.New("drop needs the planId of the plan that has those tasks")
	}
	if err := s.validateSize(); err != nil {
		return err
	}
	if err := s.validateRules(); err != nil {
		return err
	}
	good := &validated{schemas: map[string]bool{}, checks: map[string]bool{}}
	for i, task := range s.Tasks {
		if err := task.validate(good); err != nil {
			return fmt.Errorf("%s: %w", task.Label(i), err)
		}
	}
	return nil
}

// Label names the task at an index of a Spec in a message.
func (t Task) Label(index int) string {
	if t.Name == "" || len(t.Name) > maxNameBytes {
		return fmt.Sprintf("tasks[%d]", index)
	}
	return fmt.Sprintf("task %q", t.Name)
}

func (s Spec) validateSize() error {
	var tasks, needs, bytes int
	for _, task := range s.Tasks {
		tasks += max(len(task.Items), 1)
		needs += len(task.Needs)
		bytes += len(task.Instruction) + len(task.Check) + len(task.Model) +
			len(task.ItemsCommand) + len(task.Review) + len(task.Subject)
		for _, item := range slices.Concat(task.Items, task.Needs) {
			bytes += len(item)
		}
	}
	if tasks > MaxTasks {
		return fmt.Errorf("the plan has %d tasks once its items are spread, over the limit of %d", tasks, MaxTasks)
	}
	if len(s.Drop) > MaxTasks {
		return fmt.Errorf("drop has %d names, over the limit of %d", len(s.Drop), MaxTasks)
	}
	if needs > maxNeeds {
		return fmt.Errorf("the plan has %d needs, over the limit of %d; need a task with items by its name",
			needs, maxNeeds)
	}
	compiled := map[string]bool{}
	for _, task := range s.Tasks {
		schema := schemaText(task.OutputSchema)
		bytes += len(schema)
		compiled[schema] = true
		if strings.Contains(strings.TrimSpace(task.Check), "\n") {
			compiled[task.Check] = true
		}
	}
	if bytes > MaxBytes {
		return fmt.Errorf("the plan has %d bytes of text, over the limit of %d; put shared material in a file",
			bytes, MaxBytes)
	}
	compiledBytes := 0
	for text := range compiled {
		compiledBytes += len(text)
	}
	if compiledBytes > maxCompiledBytes {
		return fmt.Errorf("the plan has %d bytes of different schemas and checks of several lines, over the limit "+
			"of %d; let tasks share them", compiledBytes, maxCompiledBytes)
	}
	return nil
}

func (r Rules) validateRules() error {
	return errors.Join(validateProtect(r.Protect), ValidateLinks(r.Link),
		validateCommand("check", r.Check), validateCommand("setup", r.Setup), validateEnv(r.Env),
		validateCommand("finalCheck", r.FinalCheck), validateText("review", r.Review))
}

func variableText(value any) (text string, isScalar bool) {
	switch value := value.(type) {
	case string:
		return value, true
	case nil, []any, map[string]any:
		return "", false
	default:
		return schemaText(value), true
	}
}

func validateText(field, text string) error {
	if len(text) > maxCommandBytes {
		return fmt.Errorf("%s is %d bytes, over the limit of %d; put it in a script", field, len(text), maxCommandBytes)
	}
	if strings.ContainsRune(text, 0) {
		return fmt.Errorf("%s holds a NUL character", field)
	}
	return nil
}

func validateCommand(field, command string) error {
	if err := validateText(field, command); err != nil {
		return err
	}
	if size := len(Script(command)); size > maxScriptBytes {
		return fmt.Errorf("%s has too many lines, or nests too deeply: with a test after each line it is %d bytes, "+
			"over the limit of %d; put it in a script", field, size, maxScriptBytes)
	}
	return nil
}

// validated is what is known to be good, since many tasks share a schema or a check.
type validated struct {
	schemas, checks map[string]bool
	patternSize     int
}

// validate skips what is known to be good, and adds to it.
func (t Task) validate(good *validated) error {
	switch {
	case strings.TrimSpace(t.Instruction) == "":
		return errors.New("instruction is required and must not be empty")
	case len(t.Name) > maxNameBytes:
		return fmt.Errorf("name is %d bytes, over the limit of %d", len(t.Name), maxNameBytes)
	case strings.ContainsFunc(t.Name, unicode.IsControl):
		return errors.New("name holds a line break or a control character")
	case (len(t.Items) > 0 || t.FindsItems()) && strings.Contains(t.Check, itemPlaceholder):
		return fmt.Errorf(`an item is never pasted into a command; in check, write "$%s" for {item}`, ItemVariable)
	case t.Review != "" && t.Permissions == ReadOnly:
		return errors.New("a review judges a diff, and a read-only task makes none")
	case strings.ContainsFunc(t.Subject, unicode.IsControl) || len(t.Subject) > maxItemBytes:
		return fmt.Errorf("subject must be one line, of at most %d bytes", maxItemBytes)
	}
	if err := cmp.Or(t.validateItems(), t.validateSource(), validateText("review", t.Review)); err != nil {
		return err
	}
	if !good.checks[t.Check] {
		if err := validateCommand("check", t.Check); err != nil {
			return err
		}
		good.checks[t.Check] = true
	}
	text := schemaText(t.OutputSchema)
	if t.OutputSchema == nil || good.schemas[text] {
		return nil
	}
	schema, err := CompileSchema(t.OutputSchema)
	if err != nil {
		return fmt.Errorf("outputSchema: %w", err)
	}
	good.schemas[text] = true
	if good.patternSize += schema.meter.patternSize; good.patternSize > maxPlanPatternSize {
		return fmt.Errorf("with their repeats written out, the patterns of the plan's schemas are over the limit "+
			"of %d characters; use maxLength for a length", maxPlanPatternSize)
	}
	return nil
}

func (t Task) validateItems() error {
	uses := strings.Count(t.Instruction, itemPlaceholder)
	if t.Items != nil && len(t.Items) == 0 && uses > 0 && !t.FindsItems() {
		return errors.New("items is empty, so there is nothing to put in place of {item}")
	}
	longest := 0
	if t.FindsItems() {
		longest = maxItemBytes
	}
	for i, item := range t.Items {
		switch {
		case strings.TrimSpace(item) == "":
			return fmt.Errorf("items[%d] is empty", i)
		case len(item) > maxItemBytes:
			return fmt.Errorf("items[%d] is %d bytes, over the limit of %d", i, len(item), maxItemBytes)
		case strings.ContainsRune(item, 0):
			return fmt.Errorf("items[%d] holds a NUL character", i)
		}
		longest = max(longest, len(item))
	}
	if size := len(t.Instruction) + uses*longest; size > maxInstructionBytes {
		return fmt.Errorf("instruction is %d bytes, over the limit of %d; put the material in a file and name that",
			size, maxInstructionBytes)
	}
	return nil
}
