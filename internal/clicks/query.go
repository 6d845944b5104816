package clicks

import (
	"cmp"
	"net/url"
	"strings"
	"time"
	_ "time/tzdata" // for machines and containers without zone files

	"example.com/urlshort/shortener"
)

// ParseQuery reads the range, granularity and zone of a report.
func ParseQuery(params url.Values, now time.Time) (q ReportQuery, err error) {
	// A "+" that was not escaped, in an offset or in Etc/GMT+3, arrives as a space.
	param := func(name string) string { return strings.ReplaceAll(params.Get(name), " ", "+") }

	q.Granularity = cmp.Or(Granularity(param("granularity")), ByDay)
	if q.Granularity != ByMinute && q.Granularity != ByHour && q.Granularity != ByDay {
		return q, shortener.Errorf(shortener.InvalidField, "granularity", "granularity must be minute, hour or day.")
	}
	if q.Zone, err = time.LoadLocation(param("tz")); err != nil || q.Zone == time.Local {
		return q, shortener.Errorf(shortener.InvalidField, "tz", "tz must be the IANA name of a time zone, such as Europe/Istanbul or UTC.")
	}

	days := calendar{q.Zone, secondsADay}
	q.To = time.Unix(now.Unix()+1, 0)
	if text := param("to"); text != "" {
		if q.To, err = parseBound("to", text, q.Zone, days.end); err != nil {
			return q, err
		}
	}
	if text := param("from"); text == "" {
		q.From = defaultFrom(q)
	} else if q.From, err = parseBound("from", text, q.Zone, days.start); err != nil {
		return q, err
	}
	_, err = edgesOf(q)
	return q, err
}

// defaultFrom gives 30 days, 720 hours or 1,440 minutes, counting the bucket in which q ends.
func defaultFrom(q ReportQuery) time.Time {
	last := q.To.Add(-time.Nanosecond).In(q.Zone)
	switch q.Granularity {
	case ByMinute:
		return last.Add(time.Minute - 24*time.Hour)
	case ByHour:
		return last.Add(time.Hour - 30*24*time.Hour)
	}
	return time.Unix(calendarOf(q).start(noon(last.Year(), last.Month(), last.Day()-29, q.Zone)), 0)
}

// noon is a time that a day surely has; a change of the clocks may skip midnight.
func noon(year int, month time.Month, day int, zone *time.Location) int64 {
	return time.Date(year, month, day, 12, 0, 0, 0, zone).Unix()
}

// parseBound reads a time, or a date, of which edge chooses the start or the end.
func parseBound(field, text string, zone *time.Location, edge func(int64) int64) (time.Time, error) {
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05Z0700"} {
		t, err := time.Parse(layout, strings.ToUpper(text))
		if err != nil {
			continue
		}
		if layout == time.DateOnly {
			t = time.Unix(edge(noon(t.Year(), t.Month(), t.Day(), zone)), 0)
		}
		// JSON has no spelling for a bucket outside these years.
		if t.UTC().Year() >= 1 && t.Add(-time.Nanosecond).UTC().Year() <= 9999 {
			return t, nil
		}
	}
	return time.Time{}, shortener.Errorf(shortener.InvalidField, field,
		"%s must be a date such as 2027-01-31, or a time with an offset such as 2027-01-31T09:00:00Z, in the years 1 to 9999.", field)
}
