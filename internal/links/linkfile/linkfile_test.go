package linkfile

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"example.com/urlshort/internal/features/field"
	"example.com/urlshort/shortener"
)

var now = time.Date(2027, time.January, 1, 0, 0, 0, 0, time.UTC)

// options are those of a server at s.test, with a further domain b.test.
func options() Options {
	return Options{
		Fields: field.NewSchema(), Now: now,
		Reserve: func(int64) (func(), error) { return func() {}, nil },
		Site: func(host string) (string, string, bool) {
			if host == "b.test" {
				return host, "", true
			}
			return "", "", host == "s.test"
		},
	}
}

func read(file string) ([]Record, error) {
	f, err := Read(strings.NewReader(file), options())
	if err != nil {
		return nil, err
	}
	return slices.Collect(f.Records()), nil
}

func timeCell(t time.Time) string { return unlessZero(t.UTC().Format(time.RFC3339), t.IsZero()) }

func unlessZero(v any, zero bool) string {
	if zero {
		return ""
	}
	return fmt.Sprint(v)
}

// summary writes each record as its line and the fields that are set, or as its
// line and reason. It shortens https://e.test/a to /a.
func summary(t *testing.T, file string) string {
	t.Helper()
	records, err := read(file)
	require.NoError(t, err)
	var lines []string
	for _, r := range records {
		l := r.Link
		if r.Err != nil {
			l, r.SameAs = shortener.Link{}, ""
		}
		parts := []string{fmt.Sprint(r.Line), strings.TrimPrefix(l.URL, "https://e.test"), string(shortener.ReasonOf(r.Err))}
		for _, f := range [][2]string{
			{"code", l.Code}, {"hits", unlessZero(l.Hits, l.Hits == 0)}, {"title", l.Title}, {"tags", strings.Join(l.Tags, "+")},
			{"created", timeCell(l.CreatedAt)}, {"expires", timeCell(l.ExpiresAt)}, {"disabled", unlessZero(true, !l.Disabled)}, {"owner", l.Owner},
			{"status", unlessZero(l.RedirectStatus, l.RedirectStatus == 0)}, {"sameAs", r.SameAs},
		} {
			if f[1] != "" {
				parts = append(parts, f[0]+"="+f[1])
			}
		}
		lines = append(lines, strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), " "))
	}
	return strings.Join(lines, "; ")
}

// expand undoes summary's shortening, for files: @a is https://e.test/a.
func expand(file string) string { return strings.ReplaceAll(file, "@", "https://e.test/") }

func encode(t *testing.T, e encoding.Encoding, text string) string {
	encoded, err := e.NewEncoder().String(text)
	require.NoError(t, err)
	return encoded
}

func TestEveryWayOfSavingGivesTheSameLinks(t *testing.T) {
	for name, clean := range map[string]string{
		"table":    "Code,Long URL,Title\ngüz,@ç,Größe “€”\nb,@b,\n",
		"headless": "güz,@ç,Größe “€”\nb,@b,\n",
		"list":     "@ç\n@b\n",
		"json":     `{"code":"güz","url":"@ç","title":"Größe\t“€”"}` + "\n" + `{"code":"b","url":"@b"}`,
	} {
		clean = expand(clean)
		want := summary(t, clean)
		require.Contains(t, want, " /ç")
		for _, e := range []encoding.Encoding{
			unicode.UTF8, unicode.UTF8BOM,
			unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		} {
			for _, end := range []string{"\n", "\r\n", "\r"} {
				for _, separator := range []string{",", ";", "\t", ", ", "|"} {
					if name != "json" || separator[0] == ',' {
						file := encode(t, e, strings.NewReplacer("\n", end, ",", separator).Replace(clean))
						require.Equal(t, want, summary(t, file), "%s: %q", name, file)
					}
				}
			}
		}
	}
}

func TestTables(t *testing.T) {
	for _, c := range []struct{ name, file, want string }{
		{"header alone", "url,code\n", ""},
		{"title and details above", "Links\nExported,2025-01-01\n\n LONG_url (required) ,Short-Code\n@a,a\n", "5 /a code=a"},
		{"no header is below a URL", "x,@x\ncode,url\na,@a\n", "1 /x code=x; 2 url code=code; 3 /a code=a"},
		{"Excel's separator line", "sep=;\nurl;code\n@a;a\n;\n", "3 /a code=a"},
		{"two exports joined", "url,code\n@a,a\n\uFEFFurl,code\n@b,b\n", "2 /a code=a; 4 /b code=b"},
		{"one column keeps its commas", "URL\n@a,b\n\"@c,d\"\n", "2 /a,b; 3 /c,d"},
		{"a trailing separator", "url,\n@a,\n", "2 /a"},
		{"a trailing separator on the rows alone", "url,code\n@a,a,\n@b,b,\n", "2 /a code=a; 3 /b code=b"},
		{"a shifted row", "url,code,title\n@a?x=1,2,a,\n@b,b,\n", "2 invalid_body; 3 /b code=b"},
		{"line ends in a cell are counted", "url,title\r\n@a,\"x\r\ny\nz\"\r\n@b,\r\n", "2 /a title=x\r\ny\nz; 5 /b"},
		{"an open quote spoils one row", "url,title\n@a,\"x\n@b,y\n@c,\"z\"\n@d,\"w\n", "2 invalid_body; 3 /b title=y; 4 /c title=z; 5 invalid_body"},
		{"quotes that are text", "url\ttitle\n@a\t\"Hi\" you\n@b\t5\" disk\n", `2 /a title="Hi" you; 3 /b title=5" disk`},
		{"the URL column has an unknown name", "Landing page,Keyword\n@a,a\n", "2 /a code=a"},
		{"link is the target", "Link,Short link\n@a,old.test/a\n", "2 /a code=a"},
		{"target is an audience", "URL,Target\n@a,students\n", "2 /a"},
		{"a bad destination is not replaced by the short link", "Link,Destination\nhttps://old.test/a,e.test/a\n", "2 e.test/a code=a"},
		{"source is a campaign's", "url,source\n@a,newsletter\n", "2 /a"},
		{"from and to", "From,To\n/a,@a\n", "2 /a code=a"},
		{"a shortener in a folder", "url,shorturl\n@a,https://old.test/go/a\n@b,https://old.test/go/g%C3%BCz\n", "2 /a code=a; 3 /b code=güz"},
		{"a code with a slash is left to be refused", "url,shorturl\n@a,old.test/x/a\n@b,old.test/b\n", "2 /a code=x/a; 3 /b code=b"},
		{"a short link without a code", "url,shorturl\n@a,https://old.test/\n", "2 invalid_alias"},
		{"a spreadsheet ate the zeros", "code,shortUrl,longUrl\n7,old.test/007,@a\n5,old.test/6,@b\n1.23E+11,old.test/123456789012,@c\n", "2 /a code=007; 3 /b code=6; 3 /b code=5; 4 /c code=123456789012"},
		{"further codes", "link,custom link,long url,clicks\nold.test/a,\"old.test/b, old.test/a\",@a,5\n,old.test/c,@c,2\n", "2 /a code=a hits=5; 2 /a code=b; 3 /c code=c hits=2"},
		{"closed links", "url,password,banned,status\n@a,yes,,\n@b,NULL,t,\n@c,,,Inactive\n@d,FALSE,0,Active\n@e,none,2025-01-01,\n",
			"2 /a disabled=true; 3 /b disabled=true; 4 /c disabled=true; 5 /d; 6 /e disabled=true"},
		{"tags", "url,tags\n@a,x|y z\n@b,\"x, y;z\"\n@c,\"[\"\"x,y\"\"]\"\n@d,[x]\n", "2 /a tags=x+y z; 3 /b tags=x+y+z; 4 /c tags=x,y; 5 /d tags=[x]"},
		{"guards", "url,code,title\n@a,'-a,'=1\n@b,b,'tis\n", "2 /a code=-a title==1; 3 /b code=b title='tis"},
		{"a later date tells the order", "url,date\n@a,03/04/2025\n@b,4/13/2025\n", "2 /a created=2025-03-04T00:00:00Z; 3 /b created=2025-04-13T00:00:00Z"},
		{"dots put the day first", "url,date\n@a,03.04.2025\n", "2 /a created=2025-04-03T00:00:00Z"},
		{"either order gives one date", "url,date\n@a,03/03/2025\n", "2 /a created=2025-03-03T00:00:00Z"},
		{"two stray quotes do not hide the rows between them", "url\ttitle\thits\n@a\t\"Best\t1\n@b\tx\t2\n@c\tTV 55\"\t3\n@d\ty\t4\n", `2 invalid_body; 3 /b hits=2 title=x; 4 /c hits=3 title=TV 55"; 5 /d hits=4 title=y`},
		{"nor with the title first", "title,url\n\"Best,@a\nTV 55\",@b\ny,@c\n", `2 invalid_body; 3 /b title=TV 55"; 4 /c title=y`},
		{"a title may have a URL on its second line", "url,title\n@a,\"see\n@b\"\n", "2 /a title=see\nhttps://e.test/b"},
		{"our own titles may look like rows", "longUrl,title,generated,code\n@a,\"x,,\n@b,y\",,\n", "2 /a title=x,,\nhttps://e.test/b,y"},
		{"a second cell in a list", "@a\n@b, promo\n@c,@d\n@e?u=1,@f\n@g\n@h\n@i\n", "1 /a; 2 invalid_body; 3 invalid_body; 4 /e?u=1,https://e.test/f; 5 /g; 6 /h; 7 /i"},
		{"a keyword does not replace the short link", "Short URL,Long URL,Keyword,Clicks\nold.test/3xY,@a,shoes,5\nold.test/g%C3%BCz,@b,güz,\nOpen,@c,c,\n@d,@d,dd,\n",
			"2 /a code=3xY hits=5; 2 /a code=shoes; 3 /b code=güz; 4 /c code=c; 5 /d code=dd"},
		{"code is a redirect's status", "From,To,Code\n/a,@a,301\n", "2 /a code=a status=301"},
		{"source URL and target URL", "Source URL,Target URL\n/a,@a\n", "2 /a code=a"},
		{"other URLs beside the targets", "Long URL,Image,Found on\n@a,@a.png,@news\n@b,@b.png,@news\n", "2 /a; 3 /b"},
		{"expired, with and without a date", "url,Expiration time,Status\n@a,2020-01-01,Expired\n@b,,Expired\n", "2 /a expires=2020-01-01T00:00:00Z; 3 /b disabled=true"},
		{"an overlong line", "url,code\n@" + strings.Repeat("a", 2*maxLine) + ",a\r\n@b,b\n", "2 invalid_body; 3 /b code=b"},

		{"short links under an unknown name", "Long URL,Kurzlink\n@a,old.test/a\n@b,old.test/b\n", "2 /a code=a; 3 /b code=b"},
		{"a header in another language", "Kürzel;Ziel;Aufrufe\ntee;@a;4\n", "2 /a code=tee hits=4"},
		{"link holds the codes", "link,goes to\ntea,@a\n", "2 /a code=tea"},
		{"url holds our short links", "url,real\nhttps://s.test/tea,@a\n", "2 /a code=tea"},
		{"folders within a shared one", "url,shorturl\n@a,old.test/go/x/a\n@b,old.test/go/b\n", "2 /a code=x/a; 3 /b code=b"},
		{"our domains", "url,shorturl,domain\n@a,b.test/x/a,\n@b,b,b.test\n@c,c,old.test\n", "2 /a code=b.test x/a; 3 /b code=b.test b; 4 /c code=c"},
		{"a space never names a domain", "url,code\n@a,b.test a\n", "2 /a code= b.test a"},
		{"comments", "# from @x, today\ncode,url\n#a,@a\n# a, b, c\nb,@b\n", "5 /b code=b"},
		{"a title is no comment", "title,url\n#1,@a\n", "2 /a title=#1"},
		{"a further name", "code,url,maxHits\na,https://s.test/b,\nc,https://s.test/b?x,\nd,https://s.test/b,5\n", "2 https://s.test/b code=a sameAs=b; 3 https://s.test/b?x code=c; 4 own_host"},
		{"too many tags", "url,tags\n@a," + manyTags() + "\n", "2 invalid_field"},
		{"too many hits", "url,hits\n@a,9223372036854775808\n@b,9223372036854775809\n", "2 /a hits=9223372036854775808; 3 invalid_field"},
		{"spaces before quotes", "url,title,code\n\"@a\", \"x, y\", a\n", "2 /a code=a title=x, y"},
		{"Netlify", "# links\n/a  @a  301! # old\n#/b @b\n/c /a\n/d/:id @d\n/e @e 200\n/f @f 302 Country=de\n", "2 /a code=a status=301; 4 /a code=c sameAs=a; 5 invalid_body; 6 invalid_body; 7 invalid_body"},

		{"a campaign's split", "url,split,tags\n@a,B,[]\n", "2 /a"},
		{"no header, statuses from a spreadsheet", "/a,@a,301.0\n", "1 /a code=a status=301"},
		{"Netlify with tabs", "/a\t\t@a\t301\n/b\t@b\n/*\t@c\n", "1 /a code=a status=301; 2 /b code=b; 3 invalid_body"},
		{"a table of paths has a header", "path\turl\n/a\t@a\n/b\t@b\n", "2 /a code=a; 3 /b code=b"},
		{"or counts", "/a\t@a\t5\n/b\t@b\t7\n", "1 /a code=a hits=5; 2 /b code=b hits=7"},
		{"a pair", "id,url\ntea,@a\n", "2 /a code=tea"},
		{"a pair with the paths of pages", "Page,Goes to\n/a.html,@a\n/b.php,@b\n", "2 /a code=a.html; 3 /b code=b.php"},
		{"redirect from", "redirect_from,redirect_to,note\na,@a,x\n", "2 /a code=a"},
		{"row numbers are no codes", "id,url\n1,@a\n", "2 /a"},
		{"words after the URLs", "@a autumn\n@b winter\n", "1 invalid_body; 2 invalid_body"},
		{"a formula's error is no comment", "url,code\n#N/A,a\n@b,b\n", "2 #N/A code=a; 3 /b code=b"},
		{"guards under any heading", "url,Needs PW?,Protection,Secretary\n@a,,no,Ann\n@b,x1,none,\n@c,,by PIN,\n", "2 /a; 3 /b disabled=true; 4 /c disabled=true"},
		{"a guard in a cell that is merged with the row above", "Link,,Password\ncode,url,\na,@a,x\nb,@b,\n", "3 /a code=a disabled=true; 4 /b code=b"},
		{"a bad first row is no header", "a,TBD\nb,@b\nc,@c\n", "1 TBD code=a; 2 /b code=b; 3 /c code=c"},
		{"nor is one with any word for its URL", "a,soon\nb,@b\n", "1 invalid_body; 2 /b code=b"},
		{"nor with a title, and the URL first", "Ask Ann,q1,Spring sale\n@b,q2,Autumn sale\n", "1 invalid_body; 2 /b code=q2 title=Autumn sale"},
		{"but words in small letters are", "kürzel,zieladresse,anmerkung\ntee,@a,x\n", "2 /a code=tee title=x"},
		{"and a line that names a guard", "k,ziel,passwort\na,@a,x\n", "2 /a code=a disabled=true"},
		{"nginx's semicolon is no part of a target", "/a @a\n/b @b;\n/c @c\n", "1 /a code=a; 2 invalid_body; 3 /c code=c"},
		{"nor is a second one", "/a @a;\n/b @b;;\n", "1 /a code=a; 2 invalid_body"},
		{"nginx without a map", "location = /a {\n  return 301 @a;\n}\nrewrite ^/b$ @b permanent;\n", "2 invalid_body; 4 invalid_body"},
		{"Apache's other ways to redirect", "Redirect /a @a\nRewriteRule ^b$ /a [nc,r=301]\nRewriteRule ^c$ /README [L]\nRedirect 301 \\\n  @d\n", "1 /a code=a; 2 invalid_body; 4 invalid_body; 5 invalid_body"},
		{"nginx", "map $uri $to {\n  default \"\";\n  include more.map;\n  /a @a;\n  \"/b\"\t'@b;x' ; # old\n  ~^/c/?$ @c;\n  ~^/d/(.*) @$1;\n  /e @e\n  /f /a;\n  g TBD;\n}\n",
			"4 /a code=a; 5 /b;x code=b; 6 /c code=c; 7 invalid_body; 8 invalid_body; 9 /a code=f sameAs=a; 10 TBD code=g"},
		{"Apache", "<IfModule mod_alias.c>\nErrorDocument 404 @404\nRedirect /a @a#x # old\nredirect permanent \"/b/\" \"@b\"\nRedirect 307 /c @c\nRedirectPermanent /d @d\n" +
			"Redirect gone /e\nRedirectMatch ^/f$ @f\nRewriteRule ^g$ @g [R]\nRewriteRule . /index.php [L]\nRedirct /h @h\n</IfModule>\n",
			"3 /a#x code=a; 4 /b code=b status=301; 5 /c code=c status=307; 6 /d code=d status=301; 7 invalid_body; 8 invalid_body; 9 invalid_body; 11 invalid_body"},
		{"YAML, a map", "# ours\n---\n007: @a\n\nlater: TBD\nno:\n  url: @b\n  tags: [x, 2]\nlong: >-\n  @c\n", "3 /a code=007; 5 TBD code=later; 6 /b code=no tags=x+2; 9 /c code=long"},
		{"YAML, a list in a wrapper", "name: Ours\nroutes:\n  - &first\n    slug: 010\n    url: @a\n    expires: 2030-01-31\n  - slug: b\n    url: '@b'\n    password: x\n",
			"3 /a code=010 expires=2030-01-31T00:00:00Z; 7 /b code=b disabled=true"},
		{"YAML, an alias", "a: &u @a\nb: *u\n", "1 /a code=a; 2 /a code=b"},
		{"YAML, merged keys", "- &a {url: '@a', title: A, tags: x}\n- <<: *a\n  url: @b\n  title: B\n", "1 /a title=A tags=x; 2 /b title=B tags=x"},
		{"YAML, several documents", "- @a\n---\n- tea: @b\n- {code: c, url: '@c'}\n", "1 /a; 3 /b code=tea; 4 /c code=c"},
		{"a list", "# spring\n@a\n\nnot a url\n @b \n@c @d\n", "2 /a; 4 not a url; 5 /b; 6 invalid_body"},
		{"one URL", "@a?x=1,2;3", "1 /a?x=1,2;3"},
		{"one archived URL", "@2020/@a", "1 /2020/https://e.test/a"},
		{"commas in a list", "@Washington,_D.C.\n@?ll=1.5,2.5\n", "1 /Washington,_D.C.; 2 /?ll=1.5,2.5"},
		{"no header", "@a,autumn\n@b?x=1,winter\n@c,\n", "1 /a code=autumn; 2 /b?x=1 code=winter; 3 /c"},
		{"no header, paths", "/a;@a\n/b;@b\n", "1 /a code=a; 2 /b code=b"},
		{"no header, a title above", "Links\n@a,autumn\n", "1 Links; 2 /a code=autumn"},
		{"no header, titles", "Spring sale\t@a\t1\u202F204\n", "1 /a hits=1204 title=Spring sale"},
		{"no header, YOURLS's table", "1,@a,First,2019-03-04 05:06:07,192.0.2.1,900\nhb,@b,Handbook,2020-01-02 03:04:05,::1,3\n",
			"1 /a code=1 hits=900 title=First created=2019-03-04T05:06:07Z; 2 /b code=hb hits=3 title=Handbook created=2020-01-02T03:04:05Z"},
	} {
		t.Run(c.name, func(t *testing.T) { assert.Equal(t, c.want, summary(t, expand(c.file))) })
	}
}

func TestHeadingsThatSpeakOfSecrets(t *testing.T) {
	for _, heading := range []string{"Access code", "PinCode", "userPIN", "hasPass", "linkPw", "PassWord", "Pswd", "Lock", "Lock info", "Requires login", "Protégé", "Contrasena", "Şifre", "Lösenord", "密碼"} {
		assert.Equal(t, "2 /a disabled=true; 3 /b", summary(t, expand("url,"+heading+"\n@a,x1\n@b,\n")), heading)
	}
	for _, heading := range []string{"Author", "Login", "Passengers", "Shipping", "isPinned", "passQuery", "Protein", "Last access", "Lock-in period", "Locked in rate"} {
		assert.Equal(t, "2 /a", summary(t, expand("url,"+heading+"\n@a,x1\n")), heading)
	}
}

func TestAGuardIsKnownByItsHeadingOrItsValue(t *testing.T) {
	opts := options()
	opts.Fields = field.NewSchema(field.Locked())
	for file, closed := range map[string]bool{
		"url,Locked\n@a,yes": true, "url,locked\n@a,1": true, "longUrl,isLocked\n@a,true": true, "url,Auth\n@a,yes": true, "url,basicAuth\n@a,ann:x": true,
		"url,SSO\n@a,x": true, "url,Login\n@a,Yes": true, "url,Members only\n@a,1": true, "url,Public\n@a,no": true,
		"url,Who sees it\n@a,Private": true, "url,Status\n@a,Password protected": true,
		"url,Locked\n@a,no": false, "url,Auth\n@a,none\n@b,basic": false, "url,Unlocked\n@a,yes": false, "url,Public\n@a,yes": false,
		"url,Archived\n@a,yes": false, "url,Title\n@a,Private": false, "longUrl,locked\n@a,true": false,
		"Abbrev,Goesto,Public\nch,@a,no": true, "Abbrev,Goesto,Public\nch,@a,0": true, "Kurz,Ziel,Sichtbarkeit\ncj,@a,private": true,
		"col1,col2,public\nq1,@a,no": true, "col1,col2,login\nq1,@a,yes": true,
		"Ziel,Sichtbarkeit\n@a,private": true, "cj,@a,private": true, "private,@a": false, "path,url\nprivate,@a": false,
	} {
		f, err := Read(strings.NewReader(expand(file)), opts)
		require.NoError(t, err, file)
		assert.Equal(t, closed, slices.Collect(f.Records())[0].Link.Disabled, file)
	}
	for file, header := range map[string]string{"Goes to,locked\n@a,yes": "longUrl,Locked", "Kurz,Ziel,Public\na,@a,no": "code,longUrl,Public"} {
		f, err := Read(strings.NewReader(expand(file)), opts)
		require.NoError(t, err)
		assert.Equal(t, header, strings.Join(f.Header(), ","), "a failed row must come back closed")
	}
}

func TestTimesThatNameTheirZoneTellTheOrder(t *testing.T) {
	zone, err := time.LoadLocation("America/New_York")
	require.NoError(t, err)
	open := func(file string) (*File, error) {
		opts := options()
		opts.Zone = zone
		return Read(strings.NewReader(expand(file)), opts)
	}
	const ambiguous = "url,created\n@a,1/2/2025 10:00 AM EST\n"
	_, err = open(ambiguous)
	require.ErrorContains(t, err, "dateOrder")

	f, err := open(ambiguous + "@b,1/20/2025 10:00 AM EST\n")
	require.NoError(t, err)
	assert.Equal(t, "2025-01-02T15:00:00Z", timeCell(slices.Collect(f.Records())[0].Link.CreatedAt))
}

func TestAColumnThatBeginsAfterTheSampleIsNotDropped(t *testing.T) {
	got := summary(t, expand(strings.Repeat("@a,\n", 500)+"@b,code\n"))
	assert.True(t, strings.HasSuffix(got, "500 /a; 501 /b code=code"), got)
}

func TestJSON(t *testing.T) {
	for _, c := range []struct{ name, file, want string }{
		{"no links", `{"total":0,"data":[]}`, ""},
		{"null for no links", `{"data":{"links":null}}`, ""},
		{"items are numbered", "[\n{\"url\":\"@a\"},\n\n{\"id\":1},\"@c\"\n]", "1 /a; 2; 3 /c"},
		{"lines are lines", "{\"url\":\"@a\"}\n\n{\"url\":\"@b\"}", "1 /a; 3 /b"},
		{"broken lines", "{\"url\":\"@a\n{\"url\":\"@b\"}\n{\"url\":\n7 dwarfs\n{\"url\":\"@e\"}\n{\"u", "1 invalid_body; 2 /b; 3 invalid_body; 4 invalid_body; 5 /e; 6 invalid_body"},
		{"pages joined", `{"data":[{"target":"@a"}]}{"data":[{"target":"@b"}]}`, "1 /a; 2 /b"},
		{"pages in a list", `[{"items":[{"url":"@a"}],"url":"@page"},{"items":[{"url":"@b"}]}]`, "1 /a; 2 /b"},
		{"a link with an empty wrapper", `[{"data":[],"code":"a","url":"@a"}] `, "1 /a code=a"},
		{"escapes", `{"url":"https:\/\/e.test\/a","title":"\u00fc\\\/\"\ud83d\ude00"}`, `1 /a title=ü\/"😀`},
		{"Dub's API", `[{"key":"a","url":"@a","tags":[{"id":1,"name":"x"}],"user":{"name":"n"},"testVariants":[{"url":"@b"}],"password":"p"}]`, "1 /a code=a tags=x disabled=true"},
		{"Bitly's API", `{"links":[{"link":"https://old.test/a","long_url":"@a","custom_bitlinks":["https://old.test/b"],"created_at":"2022-05-06T07:08:09+0000"}]}`,
			"1 /a code=a created=2022-05-06T07:08:09Z; 1 /a code=b created=2022-05-06T07:08:09Z"},
		{"braces are a template only for golink", "{\"Long\":\"@{{.Path}}\"}\n{\"longUrl\":\"@{{x}}\",\"Owner\":\"ann\"}", "1 invalid_url; 2 /{{x}} owner=ann"},
		{"values of the wrong kind", `[{"url":"@a","hits":[1]},{"url":"@b","url":"@c"},{"url":"@d","hits":-1},{"url":"@e","tags":[[]]}]`, "1 invalid_field; 2 invalid_body; 3 invalid_field; 4 invalid_body"},
		{"overlong strings", `[{"url":"@a","title":"` + strings.Repeat(`x`, maxLine) + `"},{"url":"@b","image":"` + strings.Repeat("x", maxLine) + `"}]`, "1 /a title=" + strings.Repeat("x", 255) + "…; 2 /b"},
		{"a map", `{"tea":"@a","website":"@b","jam":{"url":"@c","clicks":3}}`, "1 /a code=tea; 2 /b code=website; 3 /c code=jam hits=3"},
		{"a map with other schemes", `{"tea":"@a","mail":"mailto:x","x":"/tea"}`, "1 /a code=tea; 2 mailto:x code=mail; 3 /tea code=x"},
		{"phpMyAdmin, with sorted keys", `[{"comment":"x","type":"header"},{"name":"y","type":"database"},{"data":[{"keyword":"a","url":"@a"}],"type":"table"}]`, "1 /a code=a"},
		{"a link to a database", `[{"type":"database","url":"@a"}]`, "1 /a"},
		{"a map with codes that are also wrappers", `{"data":{"url":"@a"},"tea":{"url":"@b"},"links":{"url":"@c","clicks":2}}`, "1 /a code=data; 2 /b code=tea; 3 /c code=links hits=2"},
		{"one link in a wrapper", `{"data":{"code":"a","url":"@a"}}`, "1 /a code=a"},
		{"a wrapper of any name", `{"version":1,"things":[{"url":"@a"}]}`, "1 /a"},
		{"a map of any name", `{"go":{"tea":"@a","jam":"@b"}}`, "1 /a code=tea; 2 /b code=jam"},
		{"a map of one", `{"redirects":{"/tea":"@a"}}`, "1 /a code=tea"},
		{"a long map", "{" + strings.Repeat(`"a":"@a",`, maxMembers+1) + `"b":"@b"}`, longMap()},
		{"one link is no map", `{"url":"@a","image":"@a.png"}`, "1 /a"},
		{"nor are the addresses of pages", `{"links":{"self":"@1","next":"@2"},"data":[{"url":"@a"}]}`, "1 /a"},
		{"unknown names", `{"kurz":"/a","ziel":"@a"}` + "\n" + `{"kurz":"/b","ziel":"@b"}`, "1 /a code=a; 2 /b code=b"},
		{"Snapp", `[{"shortcode":"a","original_url":"@a","secret":"$2b$x","max_usages":-1,"hit":4},{"shortcode":"b","original_url":"@b","secret":null}]`, "1 /a code=a hits=4 disabled=true; 2 /b code=b"},
		{"a password at any depth", `[{"url":"@a","x":{"y":{"password":"p"}}},{"url":"@b","z":[{"pin":7}]},{"url":"@c","x":{"y":{"password":"","protected":false,"n":1}}}]`,
			"1 /a disabled=true; 2 /b disabled=true; 3 /c"},
		{"false is no password", `[{"url":"@a","password":"false"},{"url":"@b","password":false},{"url":"@c","password":"x1"}]`, "1 /a disabled=true; 2 /b; 3 /c disabled=true"},
		{"YOURLS escapes its titles", `{"links":{"link_1":{"shorturl":"https://old.test/a","url":"@a","title":"Q&amp;A &#8211;","timestamp":""}}}`, "1 /a code=a title=Q&A –"},
		{"Shlink's code is exact", `[{"shortCode":"x/a","shortUrl":"https://old.test/go/x/a","longUrl":"@a","dateCreated":null}]`, "1 /a code=x/a"},
		{"Dub's keys", `[{"key":"xn--caf-dma","url":"@a","shortLink":"https://old.test/xn--caf-dma","clicks":2}]`, "1 /a code=café hits=2; 1 /a code=xn--caf-dma"},
	} {
		t.Run(c.name, func(t *testing.T) { assert.Equal(t, c.want, summary(t, expand(c.file))) })
	}
}

func TestFilesThatCannotBeRead(t *testing.T) {
	for file, cause := range map[string]string{
		"PK\x03\x04\x14\x00\x06":                                  "save the sheet as .xlsx or CSV",
		"\xD0\xCF\x11\xE0\xA1\xB1":                                "save the sheet as .xlsx or CSV",
		"\x1F\x8B\x08\x00":                                        "gzip",
		"-- MySQL dump 10.13\n":                                   "SQL",
		"/**\n Export to JSON plugin for PHPMyAdmin\n */\n[]":     "phpMyAdmin",
		"<!DOCTYPE html>\n@a":                                     "HTML",
		"--x\r\nContent-Disposition: form-data; name=f\r\n\r\n@a": "--data-binary",
		"@1@2":                           "--data-binary",
		"keyword,url,clicksa,@a,1b,@b,2": "--data-binary",
		"name,city\nAnn,Oslo\n":          "no URL column",
		"e.test/a\ne.test/b\n":           "https://",
		"url,URL\n@a,@b\n":               "two columns named",
		"code,old,new\na,@a,@b\n":        `"old" and "new"`,
		"Link,Goes to\nhttps://old.test/a,@x/a\nhttps://old.test/b,@b\n": `"Link" and "Goes to"`,
		"url,date\n@a,03/04/2025\n":                                      `"03/04/2025" in line 2`,
		"url,date\n@a,13/04/2025\n@b,04/13/2025\n":                       "dateOrder",
		"@a,@b\n":                                               `"1" and "2" both hold URLs`,
		"1,@a\n2,@b\n":                                          "column 1",
		"@a,x,y\n":                                              "column 3",
		"@a,news\n@b,news\n":                                    "column 2",
		"@a,2099-01-01\n":                                       "column 2",
		"@?q=1,autumn\n@?q=2,winter\n":                          "part of the URLs",
		"[{\"url\":\"@a\"},\n{\"url\":\"@b\"":                   "line 2",
		"{\"data\":[{\"url\":\"@a\"},{\"url\":\"@b":             "broken",
		"// export\n[{\"url\":\"@a\"}]":                         "comments",
		"[\n\n{\"url\":\"@a\"},\n\n]":                           "line 3",
		"urlshort\x02\x00\x00\x00":                              "urlshort restore",
		"tea: @a\njam: @b\n\tx: [\n":                            "line 2",
		"[[redirects]]\nfrom = \"/a\"\nto = \"@a\"\n":           "TOML",
		"INSERT INTO urls VALUES\n('a', '@a'),\n('b', '@b');\n": "SQL",
		"- &a [*a]\n- url: @a\n":                                "deeply",
		strings.Repeat("[", 1000):                               "deeply",
	} {
		_, err := read(expand(file))
		assert.ErrorContains(t, err, cause, "%.60q", file)
	}
}
func manyTags() (tags string) {
	for i := range maxItems + 1 {
		tags += fmt.Sprint(i, "|")
	}
	return tags
}

func longMap() (want string) {
	for i := range maxMembers + 1 {
		want += fmt.Sprint(i+1, " /a code=a; ")
	}
	return want + fmt.Sprint(maxMembers+2, " /b code=b")
}

func TestWarnings(t *testing.T) {
	for file, want := range map[string]string{
		"@a\n@b\n":                                           "",
		"code,url\na,@a\n":                                   "",
		"code,url,Note\na,@a,\n":                             "",
		"code,url,Note\n,@a,x\n":                             "new_keys ignored_columns",
		"tea,soon\njam,@a\n":                                 "header_guessed",
		"# spring\n@a\n":                                     "comments",
		"shorturl,url\nold.test/go/a,@a":                     "folder_dropped",
		"shorturl,url\ns.test/go/a,@a":                       "",
		"code,url,banned\na,@a,1\n":                          "disabled",
		`{"tea":"@a","links":{"x":"@x"}}`:                    "ignored_columns",
		`{"total":2,"data":[{"address":"a","target":"@a"}]}`: "more_pages",
		`{"total":2,"data":[{"address":"a","target":"@a"}]}{"total":2,"data":[{"address":"b","target":"@a"}]}`:   "",
		`{"links":[{"link":"old.test/a","long_url":"@a"}],"pagination":{"next":"@2"}}`:                           "more_pages",
		`{"links":[{"link":"old.test/a","long_url":"@a"}],"pagination":{"next":""}}`:                             "",
		`{"links":{"link_1":{"shorturl":"old.test/a","url":"@a"}},"stats":{"total_links":"7"},"statusCode":200}`: "more_pages",
	} {
		opts := options()
		opts.OnPage = true
		f, err := Read(strings.NewReader(expand(file)), opts)
		require.NoError(t, err, file)
		var reasons []string
		for _, w := range f.Warnings() {
			reasons = append(reasons, w.Reason)
			assert.NotRegexp(t, `curl|=|keepFolder`, w.Detail)
		}
		assert.Equal(t, want, strings.Join(reasons, " "), file)
	}
}

func TestADeclaredEncodingIsHeldTo(t *testing.T) {
	opts := options()
	opts.Charset = japanese.ShiftJIS
	file := encode(t, japanese.ShiftJIS, expand("url,title\n@a,メニュー\n"))
	f, err := Read(strings.NewReader(file), opts)
	require.NoError(t, err)
	assert.Equal(t, "メニュー", slices.Collect(f.Records())[0].Link.Title)
	_, err = Read(strings.NewReader(file+expand("@b,\x81\n")), opts)
	assert.ErrorContains(t, err, "line 3 has bytes that are not text in shift_jis")

	_, err = read(expand("url,title\r\n" + strings.Repeat("@a,é\r\n", 20_000) + "@b,Größ\xe9\r\n"))
	assert.ErrorContains(t, err, "line 20002 has bytes that are not text in utf-8; name the file's encoding, as in charset=windows-1252")
	_, err = read(encode(t, unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), expand("@a\n")))
	assert.ErrorContains(t, err, "charset")
}

// However the file arrives, and wherever a buffer ends, a row is the same.
func TestRowsAcrossTheBufferEnd(t *testing.T) {
	for _, c := range []struct {
		header, row string
		lines       int
	}{
		{"url,title\r\n", "@a,\"x\"\"\r\ny\"\r\n", 2},
		{"\r\n", `{"url":"@a","title":"x\"\r\ny","n":123}` + "\r\n", 1},
	} {
		const rows = 4000
		f, err := Read(iotest.OneByteReader(strings.NewReader(expand(c.header+strings.Repeat(c.row, rows)))), options())
		require.NoError(t, err)
		records := slices.Collect(f.Records())
		require.Len(t, records, rows)
		for i, r := range records {
			require.Equal(t, "x\"\r\ny", r.Link.Title)
			require.Equal(t, 2+i*c.lines, r.Line)
		}
	}
}

func TestReadingFreesTheFile(t *testing.T) {
	opts, held := options(), int64(0)
	opts.Reserve = func(n int64) (func(), error) {
		held += n
		return func() { held -= n }, nil
	}
	f, err := Read(strings.NewReader(strings.Repeat("https://e.test/a\n", 1000)), opts)
	require.NoError(t, err)
	before := held
	assert.Len(t, slices.Collect(f.Records()), 1000)
	assert.GreaterOrEqual(t, before-held, int64(16_000))
}
