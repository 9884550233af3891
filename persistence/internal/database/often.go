package database

import (
	"context"
	"database/sql"
)

// Tx is the part of a transaction that most writes need.
type Tx interface {
	Exec(statement string, args ...any) (sql.Result, error)
	QueryRow(statement string, args ...any) *sql.Row
}

// WriteOften is an Unsynced Write that keeps its statements parsed for the next time, which halves
// its cost. Each must be a single statement, from a fixed set.
func (db *DB) WriteOften(ctx context.Context, change func(Tx) error) error {
	pools, err := db.open()
	if err != nil {
		return db.fail(err)
	}
	kept := &keptTx{writer: pools.writer}
	err = pools.transact(ctx, Unsynced, func(tx *sql.Tx) error {
		kept.tx = tx
		return change(kept)
	})
	// Preparing needs the one writing connection, which the transaction was holding.
	for _, statement := range kept.unparsed {
		_, _ = pools.writer.prepared(statement)
	}
	return db.fail(err)
}

type keptTx struct {
	tx       *sql.Tx
	writer   *pool
	unparsed []string
}

func (k *keptTx) Exec(statement string, args ...any) (sql.Result, error) {
	if parsed, kept := k.writer.statements.Load(statement); kept {
		return k.tx.Stmt(parsed.(*sql.Stmt)).Exec(args...)
	}
	k.unparsed = append(k.unparsed, statement)
	return k.tx.Exec(statement, args...)
}

func (k *keptTx) QueryRow(statement string, args ...any) *sql.Row {
	if parsed, kept := k.writer.statements.Load(statement); kept {
		return k.tx.Stmt(parsed.(*sql.Stmt)).QueryRow(args...)
	}
	k.unparsed = append(k.unparsed, statement)
	return k.tx.QueryRow(statement, args...)
}
