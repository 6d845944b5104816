package shortener

import "net/netip"

// A Visit is one attempt to follow a short link. Only Code is needed.
type Visit struct {
	Code    string
	RawPath string // for Options.Missed: the request's path, as in url.URL
	Host    string // the name by which the visitor reached this server
	Query   string // as sent, without the "?"
	Passive bool   // nobody is following the link yet: a HEAD request or a prefetch
	Sends   bool   // the request is a POST or the like, which only a 307 or 308 passes on

	// Who came, for Options.Preview and Options.Clicked.
	Addr                     netip.Addr
	Agent, Referrer, Country string

	// For an Extra to choose by.
	Header   interface{ Get(name string) string } // may be nil
	Answered string                               // the Redirect.Ask that this visitor has met

	Chosen string // set for Options.Clicked, if an Extra chose the target
}

// A Redirect is where a visitor is sent.
type Redirect struct {
	Location string
	Status   int // 301, 302, 307 or 308
	MaxAge   int // seconds for which a shared cache may repeat it
	// Uncounted is set when an Extra sends on the visitor of a link that is not active.
	Uncounted bool
	// Withheld is set, and nothing else, when a passive visit or a preview meets
	// a link with MaxHits: it must neither use a hit nor learn the target.
	Withheld bool
	// Ask is set, and nothing else, when an Extra has a page to show first.
	Ask string
}
