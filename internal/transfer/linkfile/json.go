package linkfile

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"slices"
)

// A link in JSON is an object, whose members are its cells. Links come one to a
// line, in an array, or inside the wrapping of some API:
//
//	{"data": [link, …]}                          Kutt
//	{"shortUrls": {"data": [link, …]}}           Shlink
//	{"links": {"link_1": link, "link_2": …}}     YOURLS
//
// Several documents may follow each other, as the pages of an API do.

// wrappers are the members in which links are looked for.
var wrappers = []string{"data", "links", "shorturls", "shortlinks", "items", "urls", "result", "results", "records", "rows"}

// maxNames bounds the cache of member names, which a file could fill with new ones.
const maxNames = 1024

func startsJSON(text []byte) bool {
	if rest, ok := bytes.CutPrefix(text, []byte("[")); ok { // "[Draft] Links" is a title
		rest = bytes.TrimSpace(rest)
		return len(rest) == 0 || bytes.ContainsAny(rest[:1], `{["]`)
	}
	return bytes.HasPrefix(text, []byte("{"))
}

// isJSONLines reports whether a text has an object on each line, so that a
// broken line need not spoil the others. The first may be the broken one.
func isJSONLines(text []byte) bool {
	first, rest := cutLine(text)
	second, _ := cutLine(bytes.TrimSpace(rest))
	return first[0] == '{' && (json.Valid(first) || !bytes.HasSuffix(bytes.TrimSpace(first), []byte("[")) && bytes.HasPrefix(second, []byte("{")) && json.Valid(second))
}

// A jsonWalk is one pass over a file.
type jsonWalk struct {
	jsonReader
	each    func(*row) error
	row     row
	names   map[string]label // of each key met
	items   int              // rows that came from inside a document
	rows    int
	targets int      // rows that have a member for the target
	spare   []object // for each depth, the object last read there
	layout  layout   // of the link before, which the next mostly shares
	laidOut []string // its names
}

// A label is a member's columnName, with what that means.
type label struct {
	name    string
	meaning []meaning
}

func labelOf(name string) label { return label{name, meanings[name]} }

// An object is the members of a JSON object that have a known name.
type object struct {
	names []string
	cells []cell
}

func jsonScanner(oneLine bool) scanner {
	return func(text *bufio.Reader, each func(*row) error) error {
		w := jsonWalk{
			jsonReader: jsonReader{text: text, line: 1, oneLine: oneLine},
			each:       each, names: map[string]label{}, spare: make([]object, maxDepth+1), layout: emptyLayout(),
		}
		for w.peek() != endOfText {
			if err := w.document(); err != nil {
				return err
			}
		}
		if w.rows > 0 && w.targets == 0 {
			return errors.New(`the JSON has no URL column: send a list of objects that each have "longUrl" or "url", alone or under "data", "links" or "items"`)
		}
		return nil
	}
}

func (w *jsonWalk) document() (err error) {
	line, items := w.line, w.items
	switch w.peek() {
	case '{':
		_, err = w.object(line, true, true)
	case '[':
		err = w.array(true)
	default:
		err = w.expected("an object or a list")
	}
	if broken, ok := errors.AsType[*syntaxError](err); ok && w.oneLine && w.items == items {
		w.depth = 0
		w.nextLine()
		w.row = row{line: line, err: rowError(malformed, "This line is broken JSON: %s.", broken.cause)}
		return w.emit()
	}
	if err == nil {
		w.take(',')
	}
	return err
}

// array reads a list of links, each an object or a bare URL.
func (w *jsonWalk) array(mayWrap bool) error {
	return w.elements(']', func() error {
		if w.peek() == '{' {
			_, err := w.object(0, mayWrap, true)
			return err
		}
		c, err := w.value()
		if err != nil {
			return err
		}
		if c.isURL() {
			w.targets++
		}
		w.items++
		w.row = row{line: w.items}
		w.row.cells[fieldTarget] = c
		return w.emit()
	})
}

// object reads an object that may wrap links, or be one, or either. A line of
// 0 numbers it as an item. It reports whether it did wrap links.
func (w *jsonWalk) object(line int, mayWrap, mayBeLink bool) (wraps bool, err error) {
	o, items := &w.spare[w.depth], w.items
	o.names, o.cells = o.names[:0], o.cells[:0]
	err = w.members(func(key []byte) error {
		l, next := w.label(key), w.peek()
		wrapper := mayWrap && (next == '[' || next == '{') && !o.isLink()
		switch {
		case wrapper && next == '[' && slices.Contains(wrappers, l.name):
			wraps = true
			return w.array(false)
		case wrapper && slices.Contains(wrappers, l.name):
			inside, err := w.object(0, true, false)
			wraps = wraps || inside
			return err
		case wrapper && next == '{' && bytes.HasPrefix(key, []byte("link_")):
			wraps = true
			_, err := w.object(0, false, true)
			return err
		case next == '{' && l.meaning == nil:
			return w.members(func(key []byte) error { return w.member(o, labelOf(l.name+w.label(key).name)) })
		}
		return w.member(o, l)
	})
	wraps = wraps && (w.items > items || !o.isLink()) // a link may have an empty "data"
	if err != nil || wraps || !mayBeLink {
		return wraps, err
	}

	if line == 0 {
		w.items++
		line = w.items
	}
	if !slices.Equal(o.names, w.laidOut) {
		w.laidOut, w.layout = append(w.laidOut[:0], o.names...), layoutOf(o.names, bestColumn(fieldTarget, o.names, anyColumn))
	}
	target := w.layout[fieldTarget]
	if target != absent {
		w.targets++
	}
	w.layout.fill(&w.row, line, o.cells, target != absent && o.names[target] == templateColumn)
	return false, w.emit()
}

// isLink reports whether the members so far leave no doubt that o is a link.
func (o *object) isLink() bool {
	return bestColumn(fieldTarget, o.names, anyColumn) != absent && bestColumn(fieldCode, o.names, anyColumn) != absent
}

// member reads a value, and keeps it if its name is known.
func (w *jsonWalk) member(o *object, l label) (err error) {
	var c cell
	name, meaning := l.name, l.meaning
	if meaning != nil && w.peek() == '[' && (meaning[0].field == fieldTags || meaning[0].field == fieldMoreCodes) {
		c, err = w.list()
	} else {
		c, err = w.value()
	}
	if meaning == nil {
		return err
	}
	if i := slices.Index(o.names, name); i < 0 {
		o.names, o.cells = append(o.names, name), append(o.cells, c)
	} else if o.cells[i].text != c.text || !slices.Equal(o.cells[i].list, c.list) {
		o.cells[i].fault = "is given twice"
	}
	return err
}

// list reads an array of texts. An object in it, as Dub has for a tag, stands for its name.
func (w *jsonWalk) list() (list cell, err error) {
	size := 0
	add := func() error {
		c, err := w.value()
		const overhead = 16 // of each string in a slice
		switch size += len(c.text) + overhead; {
		case c.fault != "":
			list.fault = "holds something other than text"
		case size > maxRow:
			list.fault = "is longer than 1 MiB"
		case c.text != "":
			list.list = append(list.list, c.text)
		}
		return err
	}
	err = w.elements(']', func() error {
		if w.peek() != '{' {
			return add()
		}
		return w.members(func(key []byte) error {
			if string(key) == "name" {
				return add()
			}
			_, err := w.value()
			return err
		})
	})
	return list, err
}

func (w *jsonWalk) label(key []byte) label {
	l, ok := w.names[string(key)]
	if !ok {
		if l = labelOf(columnName(string(key))); l.name != "" && len(w.names) < maxNames {
			w.names[string(key)] = l
		}
	}
	return l
}

func (w *jsonWalk) emit() error {
	w.rows++
	return w.each(&w.row)
}
