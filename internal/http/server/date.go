package server

import (
	"net/http"
	"sync/atomic"
	"time"
)

// A dateHeader formats the Date of redirects once a second. net/http would for each.
type dateHeader struct{ latest atomic.Pointer[date] }

type date struct {
	unix  int64
	value []string
}

func (h *dateHeader) at(now time.Time) []string {
	d := h.latest.Load()
	if d == nil || d.unix != now.Unix() {
		d = &date{now.Unix(), []string{now.UTC().Format(http.TimeFormat)}}
		h.latest.Store(d)
	}
	return d.value
}
