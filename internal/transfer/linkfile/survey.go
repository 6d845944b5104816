package linkfile

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// A survey gathers from every row what no single row can tell.
type survey struct {
	zone *time.Location // a time that names its zone, as EST, is a date only in that one

	dayFirst, monthFirst, eitherFirst sighting // dates that can be read only so, or both ways
	dotted                            bool     // there is a date such as 03.04.2025

	undecodable sighting
	damagedRows int
	utf8Rows    int // with more than ASCII

	folder  string
	folders int // 0, 1, or 2 for several
}

// A sighting is the first place where something was seen.
type sighting struct {
	line int
	text string
}

func (s sighting) seen() bool     { return s.line != 0 }
func (s sighting) String() string { return fmt.Sprintf("%s in line %d", quote(s.text), s.line) }

func (s *survey) add(r *row) error {
	if r.err != nil {
		return nil
	}
	s.noteEncoding(r)
	for _, f := range []field{fieldCreated, fieldNotBefore, fieldExpires} {
		if mayDependOnOrder(r.cells[f].text) {
			s.noteDate(r.value(f), r.line)
		}
	}
	if path, ok := cutHost(trim(cmp.Or(r.cells[fieldShortURL].text, r.cells[fieldCode].text))); ok && s.folders < 2 {
		if folder := path[:strings.LastIndexByte(path, '/')+1]; s.folders == 0 || folder != s.folder {
			s.folder = folder
			s.folders++
		}
	}
	return nil
}

func (s *survey) noteEncoding(r *row) {
	if ok, wasUTF8 := r.decode(); !ok {
		s.undecodable = cmp.Or(s.undecodable, sighting{line: r.line})
		s.damagedRows++
	} else if wasUTF8 {
		s.utf8Rows++
	}
}

func (s *survey) noteDate(text string, line int) {
	dayFirst, asDayFirst := parseDate(text, s.zone, DayFirst)
	monthFirst, asMonthFirst := parseDate(text, s.zone, MonthFirst)
	here := sighting{line, text}
	switch {
	case asDayFirst && !asMonthFirst:
		s.dayFirst = cmp.Or(s.dayFirst, here)
	case asMonthFirst && !asDayFirst:
		s.monthFirst = cmp.Or(s.monthFirst, here)
	case dayFirst.Equal(monthFirst):
	case strings.HasPrefix(strings.TrimLeft(text, "0123456789"), "."):
		s.dotted = true
	default:
		s.eitherFirst = cmp.Or(s.eitherFirst, here)
	}
}

func (s *survey) conclude(opts Options) (dialect, error) {
	// Among UTF-8, bad bytes are damage to their rows. Else the file is in some
	// other encoding, and its shorter words would pass for Windows-1252.
	if s.damagedRows > s.utf8Rows {
		return dialect{}, fmt.Errorf("line %d is in an encoding other than UTF-8, UTF-16 or Windows-1252; save the file as \"CSV UTF-8\"", s.undecodable.line)
	}
	d := dialect{zone: opts.Zone, order: opts.Order}
	if s.folders == 1 {
		d.folder = s.folder
	}
	const remedy = "add dateOrder=dmy or dateOrder=mdy to the request"
	switch {
	case d.order != 0:
	case s.dayFirst.seen() && s.monthFirst.seen():
		return dialect{}, fmt.Errorf("the date %v has its day first, and %v its month; write them one way, or %s", s.dayFirst, s.monthFirst, remedy)
	case s.dayFirst.seen():
		d.order = DayFirst
	case s.monthFirst.seen():
		d.order = MonthFirst
	case s.eitherFirst.seen():
		return dialect{}, fmt.Errorf("nothing tells day from month in the date %v; %s", s.eitherFirst, remedy)
	case s.dotted: // every country that writes dots puts the day first
		d.order = DayFirst
	}
	return d, nil
}
