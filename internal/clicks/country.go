package clicks

import (
	"net/netip"
	"os"

	"github.com/oschwald/maxminddb-golang/v2"
)

// A Country is an ISO 3166 code in capitals. The zero value is "unknown".
type Country [2]byte

// ParseCountry takes two letters in any case. Proxies and databases write XX or
// ZZ for "unknown", and Cloudflare T1 for Tor.
func ParseCountry(s string) Country {
	if len(s) != 2 {
		return Country{}
	}
	c := Country{s[0] &^ ('a' - 'A'), s[1] &^ ('a' - 'A')}
	if min(c[0], c[1]) < 'A' || max(c[0], c[1]) > 'Z' || c == (Country{'X', 'X'}) || c == (Country{'Z', 'Z'}) {
		return Country{}
	}
	return c
}

// number is 0 for "unknown", and 1 for AA to 676 for ZZ.
func (c Country) number() uint32 {
	if c == (Country{}) {
		return 0
	}
	return 1 + uint32(c[0]-'A')*26 + uint32(c[1]-'A')
}

// String returns the name that reports use.
func (c Country) String() string { return countryName(c.number()) }

func countryName(number uint32) string {
	if number == 0 || number > 26*26 {
		return nameUnknown
	}
	return string([]byte{'A' + byte((number-1)/26), 'A' + byte((number-1)%26)})
}

// A Geo finds the country of an address. It serves one Pipeline.
type Geo struct {
	db *maxminddb.Reader
	// records remembers what was decoded, by its place in the file. In a
	// country database, millions of networks share some hundreds of records.
	records map[uintptr]Country
}

// countryPaths are where databases keep the code: MaxMind and DB-IP, then IPinfo
// Lite and ip-location-db, then IPinfo's others.
var countryPaths = [][]any{{"country", "iso_code"}, {"country_code"}, {"country"}}

// maxGeoRecords bounds Geo.records for a file with a record to each city.
const maxGeoRecords = 1 << 14

// OpenGeo reads a MaxMind DB file into memory. A mapped file would crash the
// process when an updater overwrites it.
func OpenGeo(path string) (*Geo, error) {
	file, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	db, err := maxminddb.OpenBytes(file)
	if err != nil {
		return nil, err
	}
	return &Geo{db, map[uintptr]Country{}}, nil
}

func (g *Geo) country(addr netip.Addr) Country {
	record := g.db.Lookup(addr)
	if !record.Found() {
		return Country{}
	}
	country, known := g.records[record.Offset()]
	if !known {
		country = countryIn(record)
		if len(g.records) == maxGeoRecords {
			clear(g.records)
		}
		g.records[record.Offset()] = country
	}
	return country
}

func countryIn(record maxminddb.Result) (country Country) {
	for _, path := range countryPaths {
		var code string
		_ = record.DecodePath(&code, path...) // fails for a record of another layout
		if country = ParseCountry(code); country != (Country{}) {
			break
		}
	}
	return country
}
