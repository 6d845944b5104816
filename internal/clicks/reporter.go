package clicks

import (
	"context"
	"time"

	"example.com/urlshort/shortener"
)

// MaxWindow is as far back as the top list reaches.
const MaxWindow = time.Hour

// A Reporter answers questions about clicks, for the API and the web page.
type Reporter interface {
	// Report describes the clicks on a link. The caller has checked who may see it.
	Report(ctx context.Context, link shortener.Link, q ReportQuery) (Report, error)
	// Top returns the caller's links that people clicked most in the last window.
	Top(ctx context.Context, caller shortener.Caller, window time.Duration, limit int) ([]HotLink, error)
}

// Granularity is the width of a Bucket.
type Granularity string

// The widths that a report can have.
const (
	ByMinute Granularity = "minute"
	ByHour   Granularity = "hour"
	ByDay    Granularity = "day"
)

// A ReportQuery asks for the buckets that overlap the time from From until To.
type ReportQuery struct {
	From, To    time.Time
	Granularity Granularity
	Zone        *time.Location
}

// A Report describes the clicks on one link. Clicks are people; Bots are the rest.
type Report struct {
	Code      string   `json:"code"`
	Hits      uint64   `json:"hits"`
	Clicks    uint64   `json:"clicks"`
	Bots      uint64   `json:"bots"`
	Visitors  uint64   `json:"visitors"`
	Zone      string   `json:"tz"`
	Partial   bool     `json:"partial,omitempty"`
	Series    []Bucket `json:"series"`
	Countries []Share  `json:"countries"`
	Referrers []Share  `json:"referrers"`
	Devices   []Share  `json:"devices"`
	Browsers  []Share  `json:"browsers"`
	Systems   []Share  `json:"systems"`
}

// A Bucket is the clicks of one minute, hour or day.
type Bucket struct {
	Start  time.Time `json:"start"`
	Clicks uint64    `json:"clicks"`
	Bots   uint64    `json:"bots"`
}

// A Share is one row of a report's table.
type Share struct {
	Name   string `json:"name"`
	Clicks uint64 `json:"clicks"`
}

// A HotLink is one row of the top list.
type HotLink struct {
	Code   string `json:"code"`
	Clicks uint64 `json:"clicks"`
}
