package plan_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"testing"

	"dshmcp/internal/plan"
	"dshmcp/internal/plan/schedule"
)

// FuzzAPlanFile takes a file the way that `dshmcp plan` does. Whatever is accepted must be fit to store.
func FuzzAPlanFile(f *testing.F) {
	for _, text := range []string{
		"check: make test\nenv: {CI: 1}\ntasks:\n- name: a\n  instruction: do {item}\n  items: [1.10, b]\n- {instruction: x, needs: a}\n",
		`{"repairs":"2","protect":"a,b","tasks":[{"instruction":"x","output_schema":{"type":"object"},"worktree":"no"}]}`,
		"tasks:\n- &t {instruction: x, outputSchema: {type: object, properties: {n: {maximum: 3}}}}\n- *t\n",
		"\ufefftasks: '[{\"instruction\": \"x\"}]'",
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		var spec plan.Spec
		if plan.ReadFile("-", bytes.NewReader(file), &spec) != nil || spec.Validate() != nil {
			t.Skip()
		}
		stored, err := json.Marshal(spec)
		if err != nil {
			t.Fatalf("%q is accepted, and cannot be stored: %v", file, err)
		}
		var again plan.Spec
		if err := errors.Join(json.Unmarshal(stored, &again), again.Validate()); err != nil {
			t.Fatalf("%q is accepted, and refused when it is read back from %s: %v", file, stored, err)
		}
		scheduled := schedule.Load(schedule.Header{}, nil, nil)
		amended, err := scheduled.Amend(spec, 1)
		if err == nil && amended.Count != scheduled.TaskCount() {
			t.Fatalf("%q gives a receipt for %d tasks, and a plan of %d", file, amended.Count, scheduled.TaskCount())
		}
	})
}
