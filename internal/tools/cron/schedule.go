package cron

import (
	"errors"
	"fmt"
	"hash/fnv"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // zones must work on a machine that has no zone files

	crontab "github.com/netresearch/go-cron"

	"github.com/chela/chela/internal/config"
)

// The kinds of schedule.
const (
	atKind    = "at"
	everyKind = "every"
	cronKind  = "cron"
)

// longest bounds intervals and staggers, which keeps the arithmetic in range.
const longest = 100 * 365 * 24 * time.Hour

// Schedule says when a job is due.
type Schedule struct {
	Kind      string `json:"kind"`
	At        string `json:"at,omitempty"`
	EveryMs   int64  `json:"everyMs,omitempty"`
	AnchorMs  int64  `json:"anchorMs,omitempty"`
	Expr      string `json:"expr,omitempty"`
	TZ        string `json:"tz,omitempty"`
	StaggerMs int64  `json:"staggerMs,omitempty"`
}

// times gives a schedule's first due time after another, or 0 if there is none.
type times func(afterMs int64) int64

// times works a job's schedule out, or says what is wrong with it.
func (j Job) times() (times, error) {
	s := j.Schedule
	zone, err := zoneOf(s.TZ, time.Local)
	if err != nil {
		return nil, err
	}
	switch s.Kind {
	case atKind:
		at, err := time.Parse(time.RFC3339, s.At)
		return func(after int64) int64 {
			if after < at.UnixMilli() {
				return at.UnixMilli()
			}
			return 0
		}, err
	case everyKind:
		if s.EveryMs < 1000 || s.EveryMs > longest.Milliseconds() {
			return nil, fmt.Errorf("everyMs is %d, but must be between 1000 (a second) and 100 years", s.EveryMs)
		}
		return func(after int64) int64 {
			if after < s.AnchorMs {
				return s.AnchorMs
			}
			return after + s.EveryMs - (after-s.AnchorMs)%s.EveryMs
		}, nil
	}
	spec, err := parseExpr(s.Expr)
	offset := stagger(j.ID, s.StaggerMs)
	return func(after int64) int64 {
		next := spec.Next(time.UnixMilli(after - offset).In(zone))
		for !next.IsZero() && !hourly(spec) && repeated(next) {
			next = spec.Next(next)
		}
		if next.IsZero() {
			return 0
		}
		return next.UnixMilli() + offset
	}, err
}

func parseExpr(expr string) (*crontab.SpecSchedule, error) {
	const syntax = crontab.SecondOptional | crontab.Minute | crontab.Hour | crontab.Dom | crontab.Month | crontab.Dow |
		crontab.Descriptor | crontab.Extended | crontab.DowOrDom | crontab.LenientSteps
	if strings.Contains(expr, "TZ=") {
		return nil, errors.New("give the time zone as tz, not inside expr")
	}
	// 29 February can be eight years away.
	parsed, err := crontab.MustNewParser(syntax).WithMaxSearchYears(9).Parse(expr)
	if err != nil {
		return nil, fmt.Errorf("%.80q is not a cron expression (minute hour day month weekday): %w", expr, err)
	}
	spec, ok := parsed.(*crontab.SpecSchedule)
	if !ok {
		return nil, fmt.Errorf("%.80q is not a cron expression; for an interval give everyMs", expr)
	}
	return spec, nil
}

// hourly reports whether an expression names every hour. It then follows real time through a change of the clocks.
func hourly(spec *crontab.SpecSchedule) bool {
	const allHours = 1<<24 - 1
	return spec.Hour&allHours == allHours
}

// repeated reports whether the clocks, having been put back, show this time for the second time.
func repeated(t time.Time) bool {
	change, _ := t.ZoneBounds()
	_, before := change.Add(-time.Second).Zone()
	_, after := t.Zone()
	return !change.IsZero() && t.Sub(change) < time.Duration(before-after)*time.Second
}

// stagger gives a job its own fixed delay within a window.
func stagger(id string, windowMs int64) int64 {
	if windowMs <= 0 {
		return 0
	}
	hash := fnv.New32a()
	hash.Write([]byte(id))
	return int64(hash.Sum32()) % windowMs
}

// maxCounted bounds the work of counting missed times.
const maxCounted = 10_000

// between counts the due times after one time and up to another, as far as maxCounted.
func (next times) between(after, until int64) (count int) {
	for at := next(after); at != 0 && at <= until && count < maxCounted; at = next(at) {
		count++
	}
	return count
}

func zoneOf(name string, usual *time.Location) (*time.Location, error) {
	if name == "" {
		return usual, nil
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		return usual, fmt.Errorf("%.60q is not a time zone; give an IANA name such as Europe/Berlin", name)
	}
	return zone, nil
}

// parseAt reads a moment: ISO 8601, Unix milliseconds or a delay. One with no offset is in tz, else in UTC.
func parseAt(written, tz string) (time.Time, error) {
	zone, err := zoneOf(tz, time.UTC)
	if err != nil {
		return time.Time{}, err
	}
	written = strings.TrimSpace(written)
	if ms, err := strconv.ParseInt(written, 10, 64); err == nil {
		return time.UnixMilli(ms), nil
	}
	if delay, err := config.ParseSpan(strings.TrimPrefix(written, "in ")); err == nil {
		return time.Now().Add(delay), nil
	}
	iso := strings.ToUpper(strings.Replace(written, " ", "T", 1))
	for _, clock := range []string{"T15:04:05", "T15:04", ""} {
		for _, offset := range []string{"Z07:00", "Z0700", "Z07"} {
			if at, err := time.Parse(time.DateOnly+clock+offset, iso); err == nil {
				return at, nil
			}
		}
		if wall, err := time.Parse(time.DateOnly+clock, iso); err == nil {
			return firstShown(wall, zone), nil
		}
	}
	return time.Time{}, fmt.Errorf("at is %.60q, which is neither a time such as 2031-05-06T09:00 nor a delay such as 20m", written)
}

// firstShown returns when a zone's clocks first show a time, which is given in UTC. Like a cron expression, it
// moves a time that the clocks skip by the length of the gap; time.Date leaves both cases open.
func firstShown(wall time.Time, zone *time.Location) time.Time {
	offsetAt := func(t time.Time) time.Duration {
		_, seconds := t.In(zone).Zone()
		return time.Duration(seconds) * time.Second
	}
	before, after := offsetAt(wall.AddDate(0, 0, -1)), offsetAt(wall.AddDate(0, 0, 1))
	if offsetAt(wall.Add(-before)) != before && offsetAt(wall.Add(-after)) == after {
		return wall.Add(-after)
	}
	return wall.Add(-before)
}

// local words a time in the schedule's zone.
func (s Schedule) local(ms int64) string {
	zone, _ := zoneOf(s.TZ, time.Local) // the host's zone serves for one that is no longer known
	return time.UnixMilli(ms).In(zone).Format("Mon 2006-01-02 15:04:05 -07:00")
}

func (s Schedule) String() string {
	words := fmt.Sprintf("cron %q", s.Expr)
	switch s.Kind {
	case everyKind:
		return "every " + (time.Duration(s.EveryMs) * time.Millisecond).String()
	case atKind:
		words = "once at " + s.At
	}
	if s.TZ != "" {
		words += " (" + s.TZ + ")"
	}
	return words
}
