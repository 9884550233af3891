package plan

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const (
	maxSchemaBytes = 64 << 10
	maxSchemaDepth = 32
	// maxSchemaObjects is a limit because the library's compiler is quadratic in them.
	maxSchemaObjects = 4_000
	// maxSchemaParts counts a part once for each reference to it. A few lines that
	// refer to each other twice over would otherwise take years to validate against.
	maxSchemaParts = 100_000
	// MaxResultBytes bounds the JSON of one result.
	MaxResultBytes = 256 << 10
	maxResultDepth = 64

	schemaLocation = "dshmcp:///outputSchema"
	maxFaultBytes  = 1500
	maxFaultCauses = 50
)

// Schema is the shape that a task's result must have.
type Schema struct {
	compiled *jsonschema.Schema
	// mu gives the meter to one validation at a time.
	mu    sync.Mutex
	meter meter
}

// noLoader stands where the library would read a file or a URL.
type noLoader struct{}

func (noLoader) Load(string) (any, error) {
	return nil, errors.New("a schema never fetches anything; put what it refers to under $defs")
}

// CompileSchema takes JSON Schema 2020-12, or the draft that $schema names.
func CompileSchema(schema map[string]any) (*Schema, error) {
	text := schemaText(schema)
	if len(text) > maxSchemaBytes {
		return nil, fmt.Errorf("it is %d bytes, over the limit of %d", len(text), maxSchemaBytes)
	}
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
	if err != nil {
		return nil, err
	}
	if depthOf(document) > maxSchemaDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxSchemaDepth)
	}
	if countValues(document, mayBeSchema) > maxSchemaObjects {
		return nil, fmt.Errorf("it has over the limit of %d objects", maxSchemaObjects)
	}
	result := &Schema{}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(noLoader{})
	compiler.UseRegexpEngine(result.meter.compilePattern)
	if err := compiler.AddResource(schemaLocation, document); err != nil {
		return nil, err
	}
	if result.compiled, err = compiler.Compile(schemaLocation); err != nil {
		return nil, errors.New(plainFault(err))
	}
	parts, err := partsOf(compiler, document)
	if err != nil {
		return nil, err
	}
	result.meter.attach(parts)
	return result, nil
}

// Fault says what is wrong with a JSON value as a result. It is empty if the value fits.
func (s *Schema) Fault(value string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meter.start()
	return s.fault(value)
}

func (s *Schema) fault(value string) string {
	if len(value) > MaxResultBytes {
		return fmt.Sprintf("the result is %d bytes, over the limit of %d", len(value), MaxResultBytes)
	}
	parsed, err := jsonschema.UnmarshalJSON(strings.NewReader(value))
	if err != nil {
		return "it is not JSON: " + err.Error()
	}
	depth := depthOf(parsed)
	if depth > maxResultDepth {
		return fmt.Sprintf("the result is nested deeper than the limit of %d", maxResultDepth)
	}
	if countValues(parsed, isHugeNumber) > 0 {
		return "the result holds a number with over 400 digits; give it as text"
	}
	if err := s.meter.validate(s.compiled, parsed, depth); err != nil {
		return plainFault(err)
	}
	return ""
}

// Extract finds the one JSON value in an answer that fits, bare or fenced. Without one, it says what is wrong.
func (s *Schema) Extract(answer string) (result json.RawMessage, fault string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meter.start()
	fault = "the answer holds no JSON value"
	for _, candidate := range jsonValues(answer) {
		if problem := s.fault(candidate); problem != "" {
			fault = problem
			continue
		}
		compact, _ := json.Marshal(json.RawMessage(candidate)) // it is valid
		if result != nil && string(result) != string(compact) {
			return nil, "the answer holds several different values that fit; give one"
		}
		result = compact
	}
	if result != nil {
		return result, ""
	}
	return nil, fault
}

var fencedBlock = regexp.MustCompile("(?ms)^[ \t]*```[^\n`]*\n(.*?)^[ \t]*```")

// jsonValues returns the whole answer if that is JSON, else the fenced blocks that are,
// else the objects and arrays that stand in its prose.
func jsonValues(answer string) (values []string) {
	answer = strings.TrimSpace(strings.TrimPrefix(answer, "\ufeff"))
	if json.Valid([]byte(answer)) {
		return []string{answer}
	}
	for _, block := range fencedBlock.FindAllStringSubmatch(answer, -1) {
		if json.Valid([]byte(block[1])) {
			values = append(values, block[1])
		}
	}
	if values != nil {
		return values
	}
	return valuesInProse(answer)
}

func valuesInProse(text string) (values []string) {
	for {
		start := strings.IndexAny(text, "{[")
		if start < 0 {
			return values
		}
		text = text[start:]
		var value json.RawMessage
		err := json.NewDecoder(strings.NewReader(text)).Decode(&value)
		var syntax *json.SyntaxError
		switch {
		case err == nil:
			values = append(values, string(value))
			text = text[len(value):]
		case errors.As(err, &syntax):
			// What was read is passed over, so that a piece of a broken value is not taken for a whole one.
			text = text[max(syntax.Offset-1, 1):]
		default:
			return values
		}
	}
}

// plainFault is the library's message without our made-up location, and of a bounded length.
func plainFault(err error) string {
	var invalid *jsonschema.ValidationError
	if errors.As(err, &invalid) {
		keepFirstCauses(invalid, maxFaultCauses)
	}
	text := err.Error()
	if _, causes, found := strings.Cut(text, "\n"); found {
		text = causes
	}
	text = strings.ReplaceAll(text, schemaLocation, "")
	if len(text) > maxFaultBytes {
		text = strings.ToValidUTF8(text[:maxFaultBytes], "") + "…"
	}
	return text
}

// keepFirstCauses cuts a tree of faults down before it is written out. It returns the room that is left.
func keepFirstCauses(fault *jsonschema.ValidationError, room int) int {
	for i, cause := range fault.Causes {
		if room == 0 {
			fault.Causes = fault.Causes[:i]
			break
		}
		room = keepFirstCauses(cause, room-1)
	}
	return room
}

func schemaText(value any) string {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return string(text)
}

func children(value any) []any {
	switch value := value.(type) {
	case []any:
		return value
	case map[string]any:
		members := make([]any, 0, len(value))
		for _, member := range value {
			members = append(members, member)
		}
		return members
	}
	return nil
}

func depthOf(value any) (depth int) {
	for _, child := range children(value) {
		depth = max(depth, depthOf(child)+1)
	}
	return depth
}

// countValues counts the values of a JSON document that match.
func countValues(value any, matches func(any) bool) (count int) {
	if matches(value) {
		count++
	}
	for _, child := range children(value) {
		count += countValues(child, matches)
	}
	return count
}

// mayBeSchema reports whether a value within a schema could be one itself.
func mayBeSchema(value any) bool {
	switch value.(type) {
	case map[string]any, bool:
		return true
	}
	return false
}

// isHugeNumber is true of such as 1e999999, which the library would write out digit by digit, or panic at.
func isHugeNumber(value any) bool {
	const mostDigits, largestExponent = 400, 400
	number, _ := value.(json.Number)
	digits, exponent, _ := strings.Cut(strings.ToLower(number.String()), "e")
	power, _ := strconv.Atoi(exponent) // it gives 0 for none, and the largest int for too much
	return len(digits) > mostDigits || power > largestExponent || power < -largestExponent
}
