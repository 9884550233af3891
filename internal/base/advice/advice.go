// Package advice keeps what went wrong apart from the remedy. A remedy names tools and arguments, which suits a
// model or a terminal. The board has buttons in their place, and leaves it out.
package advice

import "strings"

type advised struct {
	error
	remedy string
}

func (a advised) Error() string { return a.error.Error() + a.remedy }
func (a advised) Unwrap() error { return a.error }

// Add appends a remedy, which brings its own punctuation, to an error's text. It returns nil for nil.
func Add(err error, remedy string) error {
	if err == nil {
		return nil
	}
	return advised{err, remedy}
}

// Without is an error's text with no remedy, however that was wrapped or joined.
func Without(err error) string {
	text := err.Error()
	for _, remedy := range remediesIn(err) {
		text = strings.Replace(text, remedy, "", 1)
	}
	return text
}

func remediesIn(err error) (remedies []string) {
	switch err := err.(type) { //nolint:errorlint // it walks the chain itself
	case advised:
		return append(remediesIn(err.error), err.remedy)
	case interface{ Unwrap() error }:
		return remediesIn(err.Unwrap())
	case interface{ Unwrap() []error }:
		for _, part := range err.Unwrap() {
			remedies = append(remedies, remediesIn(part)...)
		}
	}
	return remedies
}
