package transfer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"example.com/urlshort/internal/server"
	"example.com/urlshort/internal/transfer/linkfile"
	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
)

// maxErrors is more than anyone mends by hand. The count goes on beyond it.
const maxErrors = 1000

// A report is the answer to an import.
type report struct {
	imported, skipped, failed int
	errors                    []failure
	previous                  error // of the record before

	// created has, for each generated key, the step from the line before and the
	// key: 9 bytes, which is no more than the shortest row that the file frees.
	created  linkfile.Buffer
	lastLine int
}

type failure struct {
	Line   int              `json:"line"`
	Reason shortener.Reason `json:"reason"`
	Detail string           `json:"detail"`
}

type creation struct {
	Line     int    `json:"line"`
	Code     string `json:"code"`
	ShortURL string `json:"shortUrl"`
}

// add counts the outcome of a record.
func (r *report) add(record linkfile.Record) {
	switch err := record.Err; {
	case err == nil:
		r.imported++
	case errors.Is(err, errPresent):
		r.skipped++
	case record.Extra && r.previous != nil && r.previous.Error() == err.Error():
		// A bad target is one fault, however many codes its row has.
	default:
		if r.failed++; len(r.errors) < maxErrors {
			p := server.ProblemOf(err)
			r.errors = append(r.errors, failure{record.Line, p.Reason, p.Detail})
		}
	}
	r.previous = record.Err
}

func (r *report) addCreated(line int, key string) {
	var entry [binary.MaxVarintLen64 + keygen.Length]byte
	_, _ = r.created.Write(append(binary.AppendVarint(entry[:0], int64(line-r.lastLine)), key...))
	r.lastLine = line
}

// write streams the report as JSON, which may be many times the file's size.
func (r *report) write(w io.Writer, shortURL func(code string) string) error {
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, `{"imported":%d,"skipped":%d,"failed":%d,"errors":[`, r.imported, r.skipped, r.failed)
	failures := newList[failure](out)
	for _, f := range r.errors {
		if err := failures(f); err != nil {
			return err
		}
	}

	fmt.Fprint(out, `],"created":[`)
	creations := newList[creation](out)
	entries := bufio.NewReader(r.created.Drain())
	key := make([]byte, keygen.Length)
	for line := 0; ; {
		step, err := binary.ReadVarint(entries)
		if err != nil {
			break
		}
		_, _ = io.ReadFull(entries, key) // addCreated wrote it
		line += int(step)
		if err := creations(creation{line, string(key), shortURL(string(key))}); err != nil {
			return err
		}
	}
	fmt.Fprint(out, "]}\n")
	return out.Flush()
}

// newList returns a function that writes the elements of a JSON array.
func newList[T any](out io.Writer) func(T) error {
	var element bytes.Buffer
	encoder := json.NewEncoder(&element)
	encoder.SetEscapeHTML(false)
	return func(v T) error {
		if err := encoder.Encode(v); err != nil {
			return err
		}
		_, err := out.Write(bytes.TrimSuffix(element.Bytes(), []byte("\n")))
		element.Reset()
		element.WriteByte(',')
		return err
	}
}
