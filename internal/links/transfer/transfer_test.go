package transfer_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/urlshort/internal/http/api"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/links/transfer"
	"example.com/urlshort/internal/testkit/linktest"
	"example.com/urlshort/keygen"
	"example.com/urlshort/shortener"
	"example.com/urlshort/store"
)

// A fixture is a local server, with hooks where memory is asked about.
type fixture struct {
	links   *store.Store
	keys    *keygen.Generator
	room    int64
	held    atomic.Int64
	admit   func() error
	chosen  []shortener.Link // for export
	handler http.Handler
}

func newFixture() *fixture {
	service := linktest.New()
	f := &fixture{links: service.Memory, keys: service.Core.Keys, room: math.MaxInt64, admit: func() error { return nil }}
	service.Fits = func(_, _ shortener.Link, _ bool) error { return f.admit() }
	f.handler = server.New(server.Options{
		Links: service.Service, Reserve: f.reserve,
		Routes: append(api.TransferRoutes(transfer.NewImporter(service.Service, nil)),
			server.Route{Method: http.MethodGet, Path: "/-/chosen", Need: server.NeedKey, Handle: func(w http.ResponseWriter, r *server.Request) error {
				return api.WriteExport(w, r, r.URL.Query().Get("format"), false, func(yield func(shortener.Link, error) bool) {
					slices.Values(f.chosen)(func(l shortener.Link) bool { return yield(l, nil) })
				})
			}}),
	})
	return f
}

func (f *fixture) reserve(_ context.Context, _ string, n int64) (func(), error) {
	if held := f.held.Add(n); held > f.room {
		f.held.Add(-n)
		return nil, noRoom()
	}
	return sync.OnceFunc(func() { f.held.Add(-n) }), nil
}

func noRoom() error { return shortener.Errorf(shortener.OutOfMemory, "", "There is no room.") }

func (f *fixture) export(format string, links ...shortener.Link) *httptest.ResponseRecorder {
	w := httptest.NewRecorder()
	f.chosen = links
	f.handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/-/chosen?format="+format, nil))
	return w
}

type result struct {
	Status                    int
	Detail                    string
	Imported, Skipped, Failed int
	Errors                    []transfer.Failure
	Created                   []creation
}

func request(query string, body io.Reader) *http.Request {
	return httptest.NewRequest(http.MethodPost, "http://localhost/api/v1/import?"+query, body)
}

func (f *fixture) send(t assert.TestingT, r *http.Request) (got result) {
	w := httptest.NewRecorder()
	f.handler.ServeHTTP(w, r)
	assert.NoError(t, json.Unmarshal(w.Body.Bytes(), &got), w.Body.String())
	got.Status = w.Code
	return got
}

func (f *fixture) post(t assert.TestingT, query, file string) result {
	return f.send(t, request(query, strings.NewReader(file)))
}

func TestDryRunForetellsTheImportAndChangesNothing(t *testing.T) {
	rows := rapid.SliceOf(rapid.StringMatching(`(|a|A|b|api|é|e\x{301}),(|a|c),(https://e.test/[12]|https://E.test/1 |bad)\n`))
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture()
		const header = "code,alias,url\n"
		f.post(t, "", header+strings.Join(rows.Draw(t, "earlier"), ""))
		file, links := header+strings.Join(rows.Draw(t, "rows"), ""), f.links.Len()
		position := func() uint64 {
			key, _ := f.keys.Next(context.Background())
			n, _ := f.keys.Number(key)
			return n
		}

		before := position()
		dry := f.post(t, "dryRun", file)
		require.Equal(t, links, f.links.Len())
		require.Equal(t, before+1, position())

		actual := f.post(t, "", file)
		require.Equal(t, http.StatusOK, actual.Status)
		require.Equal(t, links+actual.Imported, f.links.Len())
		actual.Created = dry.Created
		require.Equal(t, actual, dry)
	})
}

func TestReportOfALongFile(t *testing.T) {
	f := newFixture()
	got := f.post(t, "", strings.Repeat("https://e.test/a\nbad\n", 1500))
	assert.Equal(t, []int{1500, 1500, transfer.MaxErrors, 1500}, []int{got.Imported, got.Failed, len(got.Errors), len(got.Created)})
	assert.Equal(t, 2*transfer.MaxErrors, got.Errors[transfer.MaxErrors-1].Line)
	for i, c := range got.Created {
		require.Equal(t, creation{2*i + 1, c.Code, "http://localhost/" + c.Code}, c)
		_, err := f.links.Get(t.Context(), c.Code)
		require.NoError(t, err)
	}
}

func TestABadTargetWithTwoCodesFailsOnce(t *testing.T) {
	got := newFixture().post(t, "", "Link,Custom Link,Destination URL\nold.test/a,old.test/b,ftp://e.test/\n")
	assert.Equal(t, 1, got.Failed)
}

func TestNothingComesInFromAFileWithABadEnd(t *testing.T) {
	f := newFixture()
	good := "url,date\n" + strings.Repeat("https://e.test/a,\n", 2*transfer.BatchSize)
	assert.Equal(t, http.StatusBadRequest, f.post(t, "", good+"https://e.test/b,03/04/2025\n").Status)
	assert.Equal(t, http.StatusBadRequest, f.send(t, request("", io.MultiReader(strings.NewReader(good), iotest.ErrReader(io.ErrUnexpectedEOF)))).Status)
	assert.Zero(t, f.links.Len())
}

func TestFilesThatAreTooLarge(t *testing.T) {
	f := newFixture()
	unread := request("", iotest.ErrReader(errors.New("the body must not be read")))
	unread.ContentLength = transfer.MaxFile + 1
	assert.Equal(t, http.StatusRequestEntityTooLarge, f.send(t, unread).Status)

	f.room, unread.ContentLength = 1<<20, 1<<20+1
	assert.Equal(t, http.StatusInsufficientStorage, f.send(t, unread).Status)
	chunked := request("", io.MultiReader(strings.NewReader(strings.Repeat("https://e.test/a\n", 100_000))))
	assert.Equal(t, http.StatusInsufficientStorage, f.send(t, chunked).Status)
	assert.Zero(t, f.links.Len())
}

func TestMemoryRunsOutMidway(t *testing.T) {
	f, admitted := newFixture(), 0
	f.admit = func() error {
		if admitted++; admitted > 1200 {
			return noRoom()
		}
		return nil
	}
	got := f.post(t, "", strings.Repeat("https://e.test/a\n", 2500))
	assert.Equal(t, []int{http.StatusOK, 1200, 1300, 1200}, []int{got.Status, got.Imported, got.Failed, f.links.Len()})
	assert.Equal(t, 1201, got.Errors[0].Line)
	assert.Equal(t, shortener.OutOfMemory, got.Errors[transfer.MaxErrors-1].Reason)

	f.admit = noRoom
	assert.Equal(t, http.StatusInsufficientStorage, f.post(t, "", "https://e.test/a").Status)
}

func TestLargeImportsTakeTurnsAndSmallOnesPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture()
		var imports sync.WaitGroup
		large := func(body io.Reader) {
			r := request("", body)
			r.ContentLength = transfer.LargeFile
			imports.Go(func() { f.send(t, r) })
			synctest.Wait()
		}
		body, upload := io.Pipe()
		large(body)
		large(strings.NewReader("https://e.test/large"))
		f.post(t, "", "https://e.test/small")
		assert.Equal(t, 1, f.links.Len())
		upload.Close()
		imports.Wait()
		assert.Equal(t, 2, f.links.Len())
		assert.Zero(t, f.held.Load())
	})
}

func TestRowsWithEndlessTagsAreRefusedCheaply(t *testing.T) {
	var tags strings.Builder
	for i := range 100_000 {
		fmt.Fprint(&tags, i, "|")
	}
	for _, cell := range []string{tags.String(), strings.ReplaceAll(tags.String(), "|", ","), `"` + strings.ReplaceAll(tags.String(), "|", ",") + `"`} {
		f, file := newFixture(), "url,tags\nhttps://e.test/,"+cell+"\n"
		assert.Less(t, testing.AllocsPerRun(1, func() { assert.Equal(t, 1, f.post(t, "", file).Failed) }), 10_000.0, "far from one a tag")
	}
}

// BenchmarkImport imports a million rows. Its extra/file is the most live heap
// that the import holds beyond the links stored so far, over the file's size.
func BenchmarkImport(b *testing.B) {
	const rows = 1_000_000
	const target = "https://www.example.com/articles/2025/how-to-choose-a-shortener?utm_source=newsletter&id=%[1]d"
	for _, format := range []struct{ name, header, row string }{
		{"list", "", target},
		{"csv", "keyword,url,title,timestamp,clicks\n", "k%[1]x," + target + ",Article %[1]d,2025-01-31 09:00:00,12"},
		{"jsonl", "", `{"code":"k%[1]x","longUrl":"` + target + `","hits":12,"createdAt":"2025-01-31T09:00:00Z","title":"Article %[1]d"}`},
	} {
		b.Run(format.name, func(b *testing.B) {
			var text strings.Builder
			text.WriteString(format.header)
			for i := range rows {
				fmt.Fprintf(&text, format.row+"\n", i)
			}
			run := func(f *fixture) {
				f.handler.ServeHTTP(&httptest.ResponseRecorder{}, request("", strings.NewReader(text.String())))
				require.Equal(b, rows, f.links.Len())
			}
			for b.Loop() {
				run(newFixture())
			}

			f, calls := newFixture(), 0
			var heaps []float64 // at each tenth of the rows
			f.admit = func() error {
				if calls++; calls%(rows/10) == 1 {
					heaps = append(heaps, liveHeap())
				}
				return nil
			}
			empty := liveHeap()
			run(f)
			links, extra := liveHeap()-empty, 0.0
			for i, heap := range heaps {
				extra = max(extra, heap-empty-links*float64(i)/10)
			}
			b.ReportMetric(extra/float64(text.Len()), "extra/file")
			runtime.KeepAlive(f)
		})
	}
}

func liveHeap() float64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc)
}

// A creation is an element of a report's "created".
type creation struct {
	Line     int    `json:"line"`
	Code     string `json:"code"`
	ShortURL string `json:"shortUrl"`
}
