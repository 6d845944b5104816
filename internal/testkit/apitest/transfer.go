package apitest

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"example.com/urlshort/shortener"
)

type importReport struct {
	Imported, Skipped, Failed int
	Errors                    []struct {
		Line           int
		Reason, Detail string
	}
	Created []struct {
		Line           int
		Code, ShortURL string
	}
}

func (r importReport) counts() [3]int { return [3]int{r.Imported, r.Skipped, r.Failed} }

func (r importReport) reasons() (reasons []string) {
	for _, e := range r.Errors {
		reasons = append(reasons, fmt.Sprint(e.Line, " ", e.Reason))
	}
	return reasons
}

func (s *Server) importFile(query, file string) importReport {
	s.t.Helper()
	return Decode[importReport](s.Do(http.MethodPost, "/api/v1/import?"+query, file), http.StatusOK)
}

func (s *Server) viewOf(code string) Link {
	s.t.Helper()
	return Decode[Link](s.Get("/api/v1/urls/"+code), http.StatusOK)
}

// TestImportJudgesEachRow gives every outcome in one file, dry and then for real.
func (s *Suite) TestImportJudgesEachRow() {
	srv := s.start("-blocklist", WriteFile(s.T(), "bad.example\n"))
	srv.Create(`{"longUrl":"https://example.com/old","alias":"old"}`)
	file := `code,url,hits,expiresAt
new,https://example.com/new,7,
old,https://example.com/old,1,
old,https://example.com/other,1,
OLD,https://example.com/upper,,
new,https://example.com/new,,
new,https://example.com/other,,
,https://example.com/keyless,,
loop,` + srv.URL + `/new,,
api,https://example.com/api,,
ftp,ftp://example.com/,,
past,https://example.com/past,,2020-01-01
bad,https://bad.example/,,
count,https://example.com/count,many,
`
	before := srv.Get("/api/v1/export").Body
	dry := srv.importFile("dryRun", file)
	s.Equal(before, srv.Get("/api/v1/export").Body)
	s.Empty(dry.Created)

	report := srv.importFile("", file)
	s.Equal([3]int{5, 2, 6}, report.counts())
	s.Equal([]string{"4 alias_taken", "7 alias_taken", "9 own_host", "10 invalid_alias", "11 invalid_url", "14 invalid_field"}, report.reasons())
	s.Equal(report.counts(), dry.counts())
	s.Equal(report.Errors, dry.Errors)

	s.Require().Len(report.Created, 1)
	s.Equal(8, report.Created[0].Line)
	s.Equal(srv.viewOf(report.Created[0].Code).ShortURL, report.Created[0].ShortURL)
	s.Equal("https://example.com/old", srv.Get("/old").Header.Get("Location"))
	s.Equal("https://example.com/upper", srv.Get("/OLD").Header.Get("Location"))
	s.Equal("https://example.com/new", srv.Get("/NEW").Header.Get("Location"))
	s.EqualValues(8, srv.viewOf("new").Hits)
	s.Equal(shortener.StatusExpired, srv.viewOf("past").Status)
	s.Equal(shortener.StatusFlagged, srv.viewOf("bad").Status)

	s.Equal([3]int{1, 6, 6}, srv.importFile("", file).counts(), "only the row without a code comes in again")
}

// TestImportCutsALongTitle shows that the link is not lost for it.
func (s *Suite) TestImportCutsALongTitle() {
	srv, longest := s.start(), strings.Repeat("ü", 256)
	file := "code,url,title\nfits,https://example.com/a," + longest + "\nlong,https://example.com/b," + longest + "x\n"
	s.Equal([3]int{2, 0, 0}, srv.importFile("", file).counts())
	s.Equal(longest, srv.viewOf("fits").Title)
	s.Equal(strings.Repeat("ü", 255)+"…", srv.viewOf("long").Title)
}

// TestImportParameters covers owner, tz and dateOrder, and who may import.
func (s *Suite) TestImportParameters() {
	keys := NewKeys(s.T())
	srv := s.start("-keys", keys.File, "-rate", "1")
	admin := srv.As(keys.Admin)
	file := "code;url;created;owner\na;https://example.com/a;03/04/2025 12:00;\nb;https://example.com/b;;bob\n"

	srv.Do(http.MethodPost, "/api/v1/import", file).Refused(http.StatusUnauthorized, "unauthorized")
	srv.As(keys.Alice).Do(http.MethodPost, "/api/v1/import", file).Refused(http.StatusForbidden, "forbidden")
	s.Contains(admin.Do(http.MethodPost, "/api/v1/import", file).Refused(http.StatusBadRequest, "invalid_body").Detail, "dateOrder")
	for _, query := range []string{"dryrun=true", "dryRun=perhaps", "tz=Mars", "tz=Local", "dateOrder=ymd", "owner=a%0Ab"} {
		name, _, _ := strings.Cut(query, "=")
		s.Equal(name, admin.Do(http.MethodPost, "/api/v1/import?"+query, file).Refused(http.StatusBadRequest, "invalid_field").Field)
	}

	s.Equal([3]int{2, 0, 0}, admin.importFile("dateOrder=dmy&tz=Europe/Istanbul&owner=alice&dryRun=false", file).counts())
	s.Equal(time.Date(2025, time.April, 3, 9, 0, 0, 0, time.UTC), admin.viewOf("a").CreatedAt)
	s.Equal("alice", admin.viewOf("a").Owner)
	s.Equal("bob", admin.viewOf("b").Owner)
	s.Equal("root", admin.viewOf(admin.importFile("", "https://example.com/c").Created[0].Code).Owner)

	export := srv.As(keys.Bob).Get("/api/v1/export?format=jsonl").Body
	s.Equal(1, strings.Count(export, "\n"))
	s.Contains(export, `"code":"b"`)
	srv.Get("/api/v1/export").Refused(http.StatusUnauthorized, "unauthorized")
	admin.Get("/api/v1/export?format=xml").Refused(http.StatusBadRequest, "invalid_field")
}

// TestExportThenImport moves more than a page of links to a second server.
func (s *Suite) TestExportThenImport() {
	keys := NewKeys(s.T())
	start := func() *Server { return s.start("-base-url", "https://sho.rt", "-keys", keys.File).As(keys.Admin) }
	from := start()
	const reuse = `{"longUrl":"https://example.com/reused","reuse":true}`
	reused := from.As(keys.Alice).Create(reuse)
	from.Create(`{"longUrl":"https://example.com/?a=1,2","alias":"-007","title":"=HYPERLINK(\"x\")\r\n ","tags":["a,b","c|d","\"e\""],
		"notBefore":"2020-01-01T00:00:00Z","expiresAt":"9999-12-31T23:59:59Z","maxHits":5,"forwardQuery":true,"redirectStatus":308,"cacheSeconds":60}`)
	from.Create(`{"longUrl":"https://example.com/off","alias":"Off","disabled":true}`)
	from.Get("/-007")
	from.importFile("", strings.Repeat("https://example.com/bulk\n", 1100))
	want := from.Get("/api/v1/export?format=jsonl").Body
	s.Contains(from.Get("/api/v1/export?format=csv").Body, `,"'=HYPERLINK(""x"")`)

	for _, format := range []string{"csv", "jsonl"} {
		to, file := start(), from.Get("/api/v1/export?format="+format).Body
		s.Equal([3]int{1103, 0, 0}, to.importFile("", file).counts())
		s.Equal(want, to.Get("/api/v1/export?format=jsonl").Body)
		s.Equal(reused.Code, Decode[Link](to.As(keys.Alice).Post(reuse), http.StatusOK).Code)
		s.Equal(http.StatusGone, to.Get("/oFF").Status)
		if other := strings.ToLower(reused.Code); other != reused.Code {
			s.Equal(http.StatusNotFound, to.Get("/"+other).Status)
		}
	}
}
