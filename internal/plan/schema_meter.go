package plan

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	// maxValidationSteps bounds memory too, since each step may leave a fault behind.
	maxValidationSteps = 500_000
	// maxValidationTime catches what steps do not measure, such as a slow pattern on a long text.
	maxValidationTime = 10 * time.Second
	// namesPerStep is how many names a fault may list for one step, as missing or as not allowed.
	namesPerStep = 8
	// maxPatternSize is for all of one schema's patterns, with their repeats written out.
	maxPatternSize = 100_000
)

var errTooCostly = errors.New("comparing the result with the schema is over the limit of work; " +
	"give a result that is smaller, or less deeply nested")

// meter stops a validation that costs too much. No count of a schema's parts can foresee that: a recursive
// schema may double its work at each level of the result. The library cannot be told to stop, so the meter
// panics from within its hooks, and recovers in validate.
type meter struct {
	stepsLeft int
	// stepCost grows with the result's depth, as each fault holds a copy of its path.
	stepCost int
	deadline time.Time

	patterns    map[string]jsonschema.Regexp
	patternSize int
}

func (m *meter) start() {
	m.stepsLeft, m.deadline = maxValidationSteps, time.Now().Add(maxValidationTime)
}

func (m *meter) spend(steps int) {
	m.stepsLeft -= steps * m.stepCost
	if m.stepsLeft < 0 || time.Now().After(m.deadline) {
		panic(m)
	}
}

func (m *meter) validate(schema part, value any, depth int) (err error) {
	defer func() {
		if reason := recover(); reason == m {
			err = errTooCostly
		} else if reason != nil {
			panic(reason)
		}
	}()
	const levelsPerStep = 12
	m.stepCost = 1 + depth/levelsPerStep
	return schema.Validate(value)
}

// attach has each part pay for the parts that it is about to apply. Its
// format is the hook, since the library asks that before it goes any deeper.
func (m *meter) attach(parts []part) {
	for _, p := range parts {
		steps, stepsPerMember := 1+len(partsForValue(p)), len(partsForAnyMember(p))
		named, required := len(partsForOneMember(p)), countRequired(p)
		format := p.Format
		p.Format = &jsonschema.Format{Validate: func(value any) error {
			members := memberCount(value)
			m.spend(steps + members*stepsPerMember + min(members, named) + (required+members)/namesPerStep)
			if format == nil {
				return nil
			}
			return format.Validate(value)
		}}
		if format != nil {
			p.Format.Name = format.Name
		}
		// These are slow if they are long, and would be tried before the hook.
		if p.Enum != nil || p.Const != nil {
			p.Extensions = append(p.Extensions, lastly{&jsonschema.Schema{Location: p.Location, Enum: p.Enum, Const: p.Const}})
			p.Enum, p.Const = nil, nil
		}
	}
}

// countRequired counts the names that a part may list as missing. Each dependency is a fault of its own.
func countRequired(p part) int {
	names := len(p.Required)
	for _, required := range p.DependentRequired {
		names += namesPerStep + len(required)
	}
	for _, dependency := range p.Dependencies {
		required, _ := dependency.([]string)
		names += namesPerStep + len(required)
	}
	return names
}

func memberCount(value any) int {
	if list, isList := value.([]any); isList {
		return len(list)
	}
	object, _ := value.(map[string]any)
	return len(object)
}

// lastly applies a schema after the other keywords of the part that it extends.
type lastly struct{ schema part }

func (l lastly) Validate(context *jsonschema.ValidatorContext, value any) {
	context.AddErr(context.Validate(l.schema, value, nil))
}

// compilePattern measures a pattern before it compiles it, since a{1000} becomes a thousand instructions.
func (m *meter) compilePattern(source string) (jsonschema.Regexp, error) {
	if known := m.patterns[source]; known != nil {
		return known, nil
	}
	parsed, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	if m.patternSize += writtenOutSize(parsed); m.patternSize > maxPatternSize {
		return nil, fmt.Errorf("with their repeats written out, the patterns are over the limit of %d characters",
			maxPatternSize)
	}
	compiled, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	if m.patterns == nil {
		m.patterns = map[string]jsonschema.Regexp{}
	}
	m.patterns[source] = meteredPattern{compiled, m}
	return m.patterns[source], nil
}

func writtenOutSize(pattern *syntax.Regexp) int {
	const rangesPerCharacter = 16 // a class such as \pL is a table of hundreds
	size := 1 + len(pattern.Rune)/2/rangesPerCharacter
	if pattern.Op == syntax.OpLiteral {
		size = len(pattern.Rune)
	}
	for _, inner := range pattern.Sub {
		size += writtenOutSize(inner) * max(pattern.Min, pattern.Max, 1)
	}
	return size
}

// meteredPattern reads its text through the meter, so that even one match can be stopped.
type meteredPattern struct {
	*regexp.Regexp
	meter *meter
}

func (p meteredPattern) MatchString(text string) bool {
	return p.MatchReader(meteredText{strings.NewReader(text), p.meter})
}

type meteredText struct {
	text  *strings.Reader
	meter *meter
}

func (t meteredText) ReadRune() (rune, int, error) {
	t.meter.spend(0) // only the time counts
	return t.text.ReadRune()
}
