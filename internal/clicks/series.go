package clicks

import (
	"cmp"
	"slices"
)

// A series is clicks over time: spans in order, which do not overlap. Only
// spans with clicks are there, and they widen as they age:
//
//	UTC days … │ quarter hours, for 37 days │ minutes, for 24 hours │ now
//
// Every zone in use is a whole number of quarter hours from UTC, so quarters add
// up to exact hours and days in Kolkata (+5:30) and Kathmandu (+5:45) too.
type series []span

type span struct {
	start, width int32 // in minutes; start counts from 1970, and is a multiple of width
	clicks, bots uint64
}

// The widths of a span.
const (
	minuteWide  = 1
	quarterWide = 15
	dayWide     = 24 * 60
)

// How long spans stay narrow, in minutes. The two days over 35 cover a local day
// that began 35 days ago, in whatever zone.
const (
	keepMinutes  = dayWide
	keepQuarters = 37 * dayWide
)

// minuteOf holds a wild clock within what a span can name, some 4,000 years.
func minuteOf(unix int64) int32 { return int32(min(max(unix/60, 0), maxMinute)) }

const maxMinute = 1<<31 - 1 - dayWide

func (s span) end() int32 { return s.start + s.width }

// aged returns s with the width that it is due at the minute now.
func (s span) aged(now int32) span {
	switch {
	case s.start/dayWide < (now-keepQuarters)/dayWide:
		s.width = dayWide
	case s.start/quarterWide < (now-keepMinutes)/quarterWide:
		s.width = max(s.width, quarterWide)
	}
	s.start -= s.start % s.width
	return s
}

// at returns the span that holds a minute, and makes one if need be.
func (s *series) at(minute int32) *span {
	i := len(*s)
	if i > 0 && (*s)[i-1].start > minute {
		i, _ = slices.BinarySearchFunc(*s, minute+1, func(sp span, m int32) int { return cmp.Compare(sp.start, m) })
	}
	if i > 0 && minute < (*s)[i-1].end() {
		return &(*s)[i-1]
	}
	*s = slices.Insert(*s, i, span{start: minute, width: minuteWide})
	return &(*s)[i]
}

// age widens the spans that are due, and joins those that then overlap.
func (s *series) age(now int32) {
	kept := (*s)[:0]
	for _, sp := range *s {
		sp = sp.aged(now)
		if n := len(kept); n > 0 && sp.start < kept[n-1].end() {
			kept[n-1].clicks += sp.clicks
			kept[n-1].bots += sp.bots
		} else {
			kept = append(kept, sp)
		}
	}
	if *s = kept; len(kept) < cap(kept)/4 {
		*s = slices.Clone(kept)
	}
}

func (s *series) merge(other series, now int32) {
	*s = append(*s, other...)
	slices.SortFunc(*s, func(a, b span) int { return cmp.Or(cmp.Compare(a.start, b.start), cmp.Compare(b.width, a.width)) })
	s.age(now)
}
