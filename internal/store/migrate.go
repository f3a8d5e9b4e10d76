package store

import (
	"embed"
	"fmt"
	"strconv"
	"strings"
)

// Each file is named NUMBER_topic.sql. A released one is never edited: add the next number.
//
//go:embed migrations/*.sql
var migrations embed.FS

// migrate brings the database up to the newest format, or changes nothing.
func migrate(tx *Tx) error {
	files, err := migrations.ReadDir("migrations")
	if err != nil {
		return err
	}
	newest := numberOf(files[len(files)-1].Name())
	if have, err := version(tx, newest); err != nil || have == newest {
		return err
	}
	return tx.atomically(func(tx *Tx) error {
		have, err := version(tx, newest) // another process may have got here first
		if err != nil {
			return err
		}
		for _, file := range files {
			if numberOf(file.Name()) <= have {
				continue
			}
			script, err := migrations.ReadFile("migrations/" + file.Name())
			if err == nil {
				err = tx.script(string(script))
			}
			if err != nil {
				return fmt.Errorf("migration %s: %w", file.Name(), err)
			}
		}
		return tx.script("PRAGMA user_version = " + strconv.Itoa(newest))
	})
}

func version(tx *Tx, newest int) (have int, err error) {
	if _, err := tx.Get([]any{&have}, "SELECT user_version FROM pragma_user_version"); err != nil {
		return 0, err
	}
	if have > newest {
		return 0, fmt.Errorf("a newer chela wrote it (format %d; this one knows %d): upgrade chela", have, newest)
	}
	return have, nil
}

func numberOf(fileName string) int {
	digits, _, _ := strings.Cut(fileName, "_")
	number, _ := strconv.Atoi(digits) // a test checks the names
	return number
}
