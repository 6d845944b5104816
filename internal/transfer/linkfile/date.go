package linkfile

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// DateOrder says how to read a date such as 03/04/2025.
type DateOrder uint8

// The orders, for dates that end with their year.
const (
	DayFirst DateOrder = iota + 1
	MonthFirst
)

func (o DateOrder) phrase() string {
	return [...]string{"", " with the day first", " with the month first"}[o]
}

// parseDate reads a date, perhaps with a time, which is in zone unless it names
// its own. The ways in which databases write "no date" give the zero time.
func parseDate(text string, zone *time.Location, order DateOrder) (time.Time, bool) {
	text = strings.ToUpper(text)
	if strings.HasPrefix(text, "0000-00-00") {
		return time.Time{}, true
	}
	// Nearly every export has one of these, and they take a tenth of the time.
	if len(text) >= len(time.DateTime) && text[4] == '-' {
		layout, bare, in := time.RFC3339, text, zone
		if utc, ok := strings.CutSuffix(text, " +0000 UTC"); ok {
			bare, in = utc, time.UTC
		}
		if text[10] == ' ' {
			layout = time.DateTime
		}
		if t, err := time.ParseInLocation(layout, bare, in); err == nil {
			return inRange(t)
		}
	}
	if numericDate.MatchString(text) {
		return parseNumericDate(text, zone)
	}
	return parseWrittenDate(text, zone, order)
}

// mayDependOnOrder is a quick test that passes every date like 03/04/2025.
func mayDependOnOrder(text string) bool {
	return text != "" && (len(text) < 5 || strings.IndexFunc(text[:4], isNotDigit) >= 0)
}

// inRange refuses what RFC 3339, and so the API, could not write.
func inRange(t time.Time) (time.Time, bool) {
	if t = t.UTC(); t.Year() < 1 || t.Year() > 9999 {
		return time.Time{}, false
	}
	return t.Truncate(time.Second), true
}

var numericDate = regexp.MustCompile(`^\d+(?:[.,]\d+)?$`)

// parseNumericDate tells the kinds of number apart by their length, which for
// the years in which there were short links do not overlap.
func parseNumericDate(text string, zone *time.Location) (time.Time, bool) {
	text = strings.Replace(text, ",", ".", 1)
	whole, _, _ := strings.Cut(text, ".")
	n, _ := strconv.ParseInt(whole, 10, 64)
	if strings.Trim(text, "0.") == "" {
		return time.Time{}, true
	}
	switch len(whole) {
	case 5: // a spreadsheet's days since 30 December 1899
		days, _ := strconv.ParseFloat(text, 64)
		seconds := int((days-float64(n))*86_400 + 0.5)
		return inRange(time.Date(1899, time.December, 30+int(n), 0, 0, seconds, 0, zone))
	case 8, 14:
		if t, err := time.ParseInLocation("20060102150405"[:len(whole)], text, zone); err == nil {
			return inRange(t)
		}
	case 9, 10:
		return inRange(time.Unix(n, 0))
	case 12, 13:
		return inRange(time.UnixMilli(n))
	}
	return time.Time{}, false
}

// A clock is a time of day, and what stands behind it.
type clock struct {
	hour, minute, second int
	zone                 *time.Location // if it has an offset
	name                 string         // of a zone, such as CET
}

// clockPattern matches from the colon on: hour:(minute):(second) (AM) (sign)(hours)(minutes) (name).
var clockPattern = regexp.MustCompile(`^:(\d\d)(?::(\d\d)(?:[.,]\d+)?)? ?(?:([AP])\.? ?M\b\.?)? ?(?:(?:UTC|GMT)?([+-])(\d\d?)(?::?(\d\d))?)? ?([A-Z]+)?(?: ?\(.*\))?`)

// cutClock takes the time of day out of text.
func cutClock(text string) (c clock, rest string, ok bool) {
	colon := strings.IndexByte(text, ':')
	if colon < 0 {
		return c, text, true
	}
	start := strings.LastIndexFunc(text[:colon], isNotDigit) + 1
	m := clockPattern.FindStringSubmatch(text[colon:])
	hour, err := strconv.Atoi(text[start:colon])
	if m == nil || err != nil {
		return c, "", false
	}
	number := func(i int) int { n, _ := strconv.Atoi(m[i]); return n }
	c = clock{hour: hour, minute: number(1), second: number(2), name: m[7]}
	ok = hour < 24 && c.minute < 60 && c.second < 60 && number(5) < 24 && number(6) < 60
	if m[3] != "" {
		if ok, c.hour = ok && hour <= 12, hour%12; m[3] == "P" {
			c.hour += 12
		}
	}
	switch offset := number(5)*3600 + number(6)*60; {
	case m[4] == "+":
		c.zone = time.FixedZone("", offset)
	case m[4] == "-":
		c.zone = time.FixedZone("", -offset)
	case c.name == "Z" || c.name == "UTC" || c.name == "GMT":
		c.zone = time.UTC
	}
	return c, text[:start] + " " + text[colon+len(m[0]):], ok
}

// parseWrittenDate reads 2025/1/31, 31.01.2025, 1/31/25, 31-Jan-25, "Friday,
// January 31st, 2025" and the like, each with or without a time.
func parseWrittenDate(text string, zone *time.Location, order DateOrder) (time.Time, bool) {
	c, text, ok := cutClock(text)
	year, month, day := splitDate(text, order)
	if c.zone != nil {
		zone = c.zone
	}
	if !ok || time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Day() != day || month < time.January || month > time.December {
		return time.Time{}, false
	}
	t := time.Date(year, month, day, c.hour, c.minute, c.second, 0, zone)
	// A name such as CST or IST stands for several zones, so it must be that of ours.
	if name, _ := t.Zone(); c.zone == nil && c.name != "" && c.name != name {
		return time.Time{}, false
	}
	return inRange(t)
}

// splitDate returns a month of 0 if text is no date.
func splitDate(text string, order DateOrder) (year int, month time.Month, day int) {
	var numbers []string
	for rest := text; rest != ""; {
		digits, letters := strings.TrimLeft(rest, "0123456789"), strings.TrimLeftFunc(rest, func(r rune) bool { return 'A' <= r && r <= 'Z' })
		switch {
		case len(digits) < len(rest):
			numbers, rest = append(numbers, rest[:len(rest)-len(digits)]), digits
		case len(letters) < len(rest):
			word := rest[:len(rest)-len(letters)]
			if named := monthNamed(word); named != 0 && month == 0 {
				month = named
			} else if !isFiller(word) {
				return 0, 0, 0
			}
			rest = letters
		case strings.IndexByte(" ,./-", rest[0]) >= 0:
			rest = rest[1:]
		default:
			return 0, 0, 0
		}
	}

	number := func(i int) int { n, _ := strconv.Atoi(numbers[i]); return n }
	var y, d int // which of the numbers
	switch {
	case len(numbers) == 2 && month != 0 && len(numbers[0]) == 4:
		y, d = 0, 1
	case len(numbers) == 2 && month != 0:
		y, d = 1, 0
	case len(numbers) != 3 || month != 0:
		return 0, 0, 0
	case len(numbers[0]) == 4:
		y, d, month = 0, 2, time.Month(number(1))
	case len(numbers[2]) == 2 && strings.Contains(text, "-"): // 25-01-31 may have its year at either end
		return 0, 0, 0
	case order == MonthFirst:
		y, d, month = 2, 1, time.Month(number(0))
	default:
		y, d, month = 2, 0, time.Month(number(1))
	}
	switch year = number(y); {
	case len(numbers[y]) == 2 && year >= 90: // there were no links before the web
		year += 1900
	case len(numbers[y]) == 2:
		year += 2000
	case len(numbers[y]) != 4:
		return 0, 0, 0
	}
	return year, month, number(d)
}

// shortens reports whether word is name, or three letters or more of its start.
func shortens(word, name string) bool {
	return len(word) >= 3 && len(word) <= len(name) && strings.EqualFold(word, name[:len(word)])
}

func monthNamed(word string) time.Month {
	for month := time.January; month <= time.December; month++ {
		if shortens(word, month.String()) {
			return month
		}
	}
	return 0
}

// isFiller reports whether a word adds nothing to a date.
func isFiller(word string) bool {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if shortens(word, day.String()) {
			return true
		}
	}
	return strings.Contains(" T AT OF ST ND RD TH ", " "+word+" ")
}
