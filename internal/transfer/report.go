package transfer

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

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

// add counts the outcome of a record.
func (r *report) add(record *linkfile.Record) {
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
// A short URL is prefix and a key.
func (r *report) write(w io.Writer, prefix string) error {
	out := bufio.NewWriterSize(w, 64<<10)
	fmt.Fprintf(out, `{"imported":%d,"skipped":%d,"failed":%d,"errors":%s,"created":[`,
		r.imported, r.skipped, r.failed, toJSON(append([]failure{}, r.errors...)))

	// A key needs no escapes, and an encoder would take seconds over a million.
	openURL := bytes.TrimSuffix(toJSON(prefix), []byte(`"`))
	entries := bufio.NewReader(r.created.Drain())
	key := make([]byte, keygen.Length)
	var element []byte
	for line := int64(0); ; element = append(element[:0], ',') {
		step, err := binary.ReadVarint(entries)
		if err != nil {
			break
		}
		_, _ = io.ReadFull(entries, key) // addCreated wrote it
		line += step
		element = strconv.AppendInt(append(element, `{"line":`...), line, 10)
		element = append(append(element, `,"code":"`...), key...)
		element = append(append(element, `","shortUrl":`...), openURL...)
		element = append(append(element, key...), `"}`...)
		if _, err := out.Write(element); err != nil {
			return err
		}
	}
	fmt.Fprint(out, "]}\n")
	return out.Flush()
}

// toJSON is json.Marshal that leaves <, > and & readable.
func toJSON[T string | []failure](v T) []byte {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // these types always encode
	return bytes.TrimSuffix(text.Bytes(), []byte("\n"))
}
