package database

import (
	"database/sql/driver"
	"encoding/json"
	"fmt"
)

// JSONColumn stores a value as JSON.
type JSONColumn[T any] struct{ value *T }

// JSON serves both as an argument of a statement and as the target of a column.
func JSON[T any](value *T) JSONColumn[T] { return JSONColumn[T]{value} }

// Value encodes the value.
func (c JSONColumn[T]) Value() (driver.Value, error) {
	text, err := json.Marshal(c.value)
	return string(text), err
}

// Scan starts from nothing, since one variable takes every row of a query in turn.
func (c JSONColumn[T]) Scan(column any) error {
	text, isText := column.(string)
	if !isText {
		return fmt.Errorf("a column holds %T, not JSON", column)
	}
	var value T
	err := json.Unmarshal([]byte(text), &value)
	*c.value = value
	return err
}
