package store

import (
	"context"
	"database/sql"
	"errors"
)

// Scan copies a row's columns into pointers.
type Scan func(into ...any) error

// Querier is a Store or a Tx.
type Querier interface {
	Exec(query string, args ...any) (changed int64, err error)
	Get(into []any, query string, args ...any) (found bool, err error)
	Each(row func(Scan) error, query string, args ...any) error
}

// Tx runs statements inside a transaction. Each query text is compiled once and
// kept, so it must be a constant, with values passed as arguments.
type Tx struct {
	conn     *sql.Conn
	prepared map[string]*sql.Stmt
}

// Exec runs one statement and returns how many rows it changed.
func (t *Tx) Exec(query string, args ...any) (int64, error) {
	statement, err := t.prepare(query)
	if err != nil {
		return 0, err
	}
	result, err := statement.ExecContext(context.Background(), args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// Get scans the first row of a query into the pointers, and reports whether there was one.
func (t *Tx) Get(into []any, query string, args ...any) (bool, error) {
	statement, err := t.prepare(query)
	if err != nil {
		return false, err
	}
	err = statement.QueryRowContext(context.Background(), args...).Scan(into...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// Each calls row for each row of a query.
func (t *Tx) Each(row func(Scan) error, query string, args ...any) error {
	statement, err := t.prepare(query)
	if err != nil {
		return err
	}
	rows, err := statement.QueryContext(context.Background(), args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := row(rows.Scan); err != nil {
			return err
		}
	}
	return rows.Err()
}

// All collects a query's rows. fields returns pointers into one value, in column order.
func All[T any](db Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	var all []T
	err := db.Each(func(scan Scan) error {
		var value T
		err := scan(fields(&value)...)
		all = append(all, value)
		return err
	}, query, args...)
	return all, err
}

func (t *Tx) prepare(query string) (*sql.Stmt, error) {
	if statement := t.prepared[query]; statement != nil {
		return statement, nil
	}
	statement, err := t.conn.PrepareContext(context.Background(), query)
	if err == nil {
		t.prepared[query] = statement
	}
	return statement, err
}

func (t *Tx) script(statements string) error {
	_, err := t.conn.ExecContext(context.Background(), statements)
	return err
}

func (t *Tx) atomically(change func(*Tx) error) (err error) {
	if _, err := t.Exec("BEGIN IMMEDIATE"); err != nil {
		return err
	}
	committed := false
	defer func() { // a panic in change must not leave the transaction open
		if !committed {
			_, _ = t.Exec("ROLLBACK") // fails only when SQLite has already rolled back
		}
	}()
	if err := change(t); err != nil {
		return err
	}
	_, err = t.Exec("COMMIT")
	committed = err == nil
	return err
}

func (t *Tx) close() (err error) {
	for _, statement := range t.prepared {
		err = errors.Join(err, statement.Close())
	}
	return errors.Join(err, t.conn.Close())
}
