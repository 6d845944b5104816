package linkfile

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"example.com/urlshort/internal/features/pack"
	"example.com/urlshort/shortener"
)

const (
	maxColumns = 16384   // the most that a spreadsheet has
	maxLine    = 1 << 20 // far above any link, so that validation gets to say what is too long
	// The first values of a column stand for all, within this many bytes for the file.
	sampleValues, sampleBytes = 200, 128 << 10
)

var errLongRow = shortener.Errorf(malformed, "", "This row is longer than 1 MiB, or has more cells than a spreadsheet has columns.")

// A table is a file's rows, before they have a meaning.
type table struct {
	format, charset string
	sheets          []string // of a workbook
	headerLine      int      // 0 is none
	unnamed         bool     // a sheet has no header, or none with a name that we know
	columns         []*column
	packed          Buffer
	count           int // of rows
	leftOut         int // titles, comments and other directives

	scratch        pack.Writer
	sampled, spare int
}

type column struct {
	index         int
	heading, name string
	sample        []string
	items         int      // the JSON items that have it, if only as null
	field         *binding // nil if it is not read
	guessed       bool     // only its values gave it that field, so it may be a guard instead
	hinted        bool     // and one of its cells closed a link
	guards        bool     // its heading speaks of secrets
	passwords     bool     // and it holds more than yes and no
	asksAccess    bool     // its heading has one of accessWords
}

// A row is the cells of one link, by their column's index.
type row struct {
	line   int
	breaks int // the line breaks in the cells above it
	cells  []string
	err    error
	packed string
}

// addColumn adds a column. One without a heading is known by its number.
func (t *table) addColumn(heading string) *column {
	c := &column{index: len(t.columns), name: columnName(heading), guards: speaksOfSecrets(heading)}
	c.asksAccess = accessWords.MatchString(c.name)
	c.heading = cmp.Or(fmt.Sprintf("%.100s", trim(heading)), strconv.Itoa(c.index+1))
	t.columns = append(t.columns, c)
	return c
}

// allow reserves what it takes to work on a row of this size.
func (t *table) allow(size int) error {
	const copies = 8 // the reader's buffers as they grow, the cells, the packed row, and the rows at hand later
	if size <= t.spare {
		return nil
	}
	size = max(size, t.spare+t.spare/2, 16<<10)
	_, err := t.packed.Reserve(int64(copies * (size - t.spare)))
	t.spare = size
	return err
}

// add keeps a row.
func (t *table) add(r row) error {
	size := len(r.cells)
	for _, text := range r.cells {
		size += len(text)
	}
	if size > 2*maxLine {
		r.cells, r.err, size = nil, errLongRow, 0
	}
	if t.packed.Size() > 2*MaxSize {
		return ErrTooLarge
	}
	if err := t.allow(size); err != nil {
		return err
	}
	t.count++
	w := t.scratch[:0].Number(uint64(r.line)).Number(uint64(r.breaks)).Number(uint64(len(r.cells)))
	for i, text := range r.cells {
		w = w.Text(text)
		if r.err == nil && i < len(t.columns) && (i > 0 || !isRemark(text)) {
			t.addSample(t.columns[i], text)
		}
	}
	if r.err != nil {
		w = append(w, r.err.Error()...)
	}
	t.scratch = w
	return t.packed.Add(w)
}

func (t *table) addSample(c *column, text string) {
	if n := len(c.sample); (n == 0 || n < sampleValues && t.sampled < sampleBytes) && isFilled(text) {
		c.sample = append(c.sample, fmt.Sprintf("%.200s", trim(text)))
		t.sampled += len(c.sample[n]) + 16
	}
}

// rows yields one row again and again, with the cells of each in turn.
func (t *table) rows() iter.Seq[*row] {
	return func(yield func(*row) bool) {
		var r row
		t.packed.All()(func(packed string) bool {
			r.unpack(packed)
			return yield(&r)
		})
	}
}

func (r *row) unpack(packed string) {
	from := pack.Reader{Rest: packed}
	*r = row{line: int(from.Number()), breaks: int(from.Number()), cells: r.cells[:0], packed: packed}
	for range from.Number() {
		r.cells = append(r.cells, from.Text())
	}
	if from.Rest != "" {
		r.fail(malformed, "%s", from.Rest)
	}
}

// fail keeps the first fault of a row.
func (r *row) fail(reason shortener.Reason, format string, args ...any) {
	if r.err == nil {
		r.err = shortener.Errorf(reason, "", format, args...)
	}
}

func (r *row) at(i int) string {
	if i < len(r.cells) {
		return r.cells[i]
	}
	return ""
}

// named returns the first column with this name, or nil.
func (t *table) named(name string) *column {
	if i := slices.IndexFunc(t.columns, func(c *column) bool { return c.name == name }); i >= 0 {
		return t.columns[i]
	}
	return nil
}

// has reports whether there is a column of each name.
func (t *table) has(names ...string) bool {
	return !slices.ContainsFunc(names, func(name string) bool { return t.named(name) == nil })
}

// most reports whether is holds for more than half of the column's first values.
func (c *column) most(is func(string) bool) bool { return 2*countOf(c.sample, is) > len(c.sample) }

func countOf[T any](values []T, is func(T) bool) (n int) {
	for _, v := range values {
		if is(v) {
			n++
		}
	}
	return n
}

func isFilled(s string) bool { return trim(s) != "" }

// trim drops white space, and what is invisible and comes along with pasted text.
func trim(s string) string {
	if n := len(s); n == 0 || ' ' < min(s[0], s[n-1]) && max(s[0], s[n-1]) < utf8.RuneSelf {
		return s // as nearly every cell is
	}
	return strings.TrimFunc(s, func(r rune) bool { return unicode.IsSpace(r) || r == '\uFEFF' || r == '\u200B' })
}
