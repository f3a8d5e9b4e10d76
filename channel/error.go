package channel

import (
	"errors"
	"time"
)

// Outcome says what became of a request that did not succeed.
type Outcome int

// The outcomes.
const (
	// Refused means that it was not done, and that asking again is of no use.
	Refused Outcome = iota
	// Later means that it was not done, and may work later.
	Later
	// Unknown means that it may have been done.
	Unknown
	// BadMarkup means that it was not done because of its markup. It is tried once more as plain text.
	BadMarkup
)

// Error is a failure with its outcome. A channel returns one where it knows better
// than HTTP does. Otherwise an HTTP request made under Send's context is judged for
// it: one that never left is Later, and one that left and got no reply is Unknown.
// Any other error is Refused.
type Error struct {
	Outcome Outcome
	Err     error
	// Wait is how long the service asked to be left alone, with Later.
	Wait time.Duration
	// AllChats says that Wait holds for the whole account.
	AllChats bool
}

// Fail gives an error an outcome.
func Fail(outcome Outcome, err error) error { return &Error{Outcome: outcome, Err: err} }

// Is reports whether an error was given this outcome.
func Is(err error, outcome Outcome) bool {
	failure, ok := errors.AsType[*Error](err)
	return ok && failure.Outcome == outcome
}

func (e *Error) Error() string { return e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }
