package persistence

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

func query[T any](ctx context.Context, s *Store, columns func(*T) []any, statement string, args ...any) (results []T, err error) {
	err = each(ctx, s, columns, func(row T) { results = append(results, row) }, statement, args...)
	return results, err
}

// each scans every row into the fields that columns points to. It does so on a
// goroutine of its own: SQLite needs a deep stack, which a caller that goes on to
// wait for minutes would keep.
func each[T any](ctx context.Context, s *Store, columns func(*T) []any, visit func(T), statement string, args ...any) error {
	select {
	case s.reading <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := make(chan error, 1)
	go func() {
		defer func() {
			<-s.reading
			if reason := recover(); reason != nil {
				done <- fmt.Errorf("the driver panicked: %v", reason)
			}
		}()
		var row T
		done <- s.scan(statement, args, columns(&row), func() { visit(row) })
	}()
	return s.explain(<-done)
}

func (s *Store) scan(statement string, args, targets []any, scanned func()) error {
	pools, err := s.open()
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

// durability says what a commit must survive. Any commit survives kill -9.
type durability string

const (
	// synced survives power loss, for rows whose loss could run a prompt twice.
	synced durability = "FULL"
	// unsynced is for rows whose loss only repeats some news or some work.
	unsynced durability = "NORMAL"
)

func (s *Store) write(ctx context.Context, level durability, change func(*sql.Tx) error) error {
	pools, err := s.open()
	if err != nil {
		return s.explain(err)
	}
	conn, err := pools.writer.Conn(ctx)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = conn.Close() }()
	ctx = context.WithoutCancel(ctx)
	if _, err := conn.ExecContext(ctx, "PRAGMA synchronous="+string(level)); err != nil {
		return s.explain(err)
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return s.explain(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return s.explain(err)
	}
	return s.explain(tx.Commit())
}

func (s *Store) exec(ctx context.Context, level durability, statement string, args ...any) error {
	return s.write(ctx, level, func(tx *sql.Tx) error {
		_, err := tx.Exec(statement, args...)
		return err
	})
}
