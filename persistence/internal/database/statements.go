package database

import (
	"context"
	"database/sql"
	"fmt"
	"sync"
)

// pool keeps its statements, because parsing one costs more than running it.
type pool struct {
	*sql.DB
	statements sync.Map
}

func (p *pool) prepared(text string) (*sql.Stmt, error) {
	if known, ok := p.statements.Load(text); ok {
		return known.(*sql.Stmt), nil
	}
	statement, err := p.Prepare(text)
	if err != nil {
		return nil, err
	}
	known, raced := p.statements.LoadOrStore(text, statement)
	if raced {
		err = statement.Close()
	}
	return known.(*sql.Stmt), err
}

// One is the columns of a row that has a single value.
func One[T any](value *T) []any { return []any{value} }

// Query returns every row, each scanned into the fields that columns points to.
func Query[T any](ctx context.Context, db *DB, columns func(*T) []any, statement string, args ...any) ([]T, error) {
	var results []T
	err := Each(ctx, db, columns, func(row T) { results = append(results, row) }, statement, args...)
	return results, err
}

// Value returns the one value of a query that always has one row.
func Value[T any](ctx context.Context, db *DB, statement string, args ...any) (value T, err error) {
	err = Each(ctx, db, One[T], func(found T) { value = found }, statement, args...)
	return value, err
}

// Each visits every row as it is read; the visitor must not use the database. It runs on a
// goroutine of its own: SQLite needs a deep stack, which a caller that goes on to
// wait for minutes would keep.
func Each[T any](
	ctx context.Context, db *DB, columns func(*T) []any, visit func(T), statement string, args ...any,
) error {
	select {
	case db.reading <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			<-db.reading
			if reason := recover(); reason != nil {
				done <- fmt.Errorf("the driver panicked: %v", reason)
			}
		}()
		var row T
		done <- db.scan(statement, args, columns(&row), func() { visit(row) })
	}()
	return db.fail(<-done)
}

func (db *DB) scan(statement string, args, targets []any, scanned func()) error {
	pools, err := db.open()
	if err != nil {
		return err
	}
	prepared, err := pools.readers.prepared(statement)
	if err != nil {
		return err
	}
	rows, err := prepared.Query(args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return err
		}
		scanned()
	}
	return rows.Err()
}

// Durability says what a commit must survive. Any commit survives kill -9.
type Durability string

const (
	// Synced survives power loss, for rows whose loss could run a prompt twice.
	Synced Durability = "FULL"
	// Unsynced is for rows whose loss only repeats some news or some work.
	Unsynced Durability = "NORMAL"
)

// Write makes a change in one transaction, all or none of it.
func (db *DB) Write(ctx context.Context, level Durability, change func(*sql.Tx) error) error {
	pools, err := db.open()
	if err != nil {
		return db.fail(err)
	}
	return db.fail(pools.transact(ctx, level, change))
}

func (p *pools) transact(ctx context.Context, level Durability, change func(*sql.Tx) error) error {
	conn, err := p.writer.Conn(ctx)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	ctx = context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(ctx, "PRAGMA synchronous="+string(level)); err != nil {
		return err
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Exec is Write for SQL that returns nothing.
func (db *DB) Exec(ctx context.Context, level Durability, statement string, args ...any) error {
	return db.Write(ctx, level, func(tx *sql.Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	})
}
