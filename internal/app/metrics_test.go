package app_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	vm "github.com/VictoriaMetrics/metrics"
	"github.com/stretchr/testify/assert"

	"example.com/urlshort/internal/http/metrics"
	"example.com/urlshort/internal/http/server"
)

func TestHistogramsAddUp(t *testing.T) {
	r := metrics.NewRequests()
	for _, took := range []time.Duration{time.Millisecond, 2 * time.Millisecond, time.Minute} {
		r.Observe(server.KeyRoute, http.StatusFound, took)
	}
	r.Observe(server.KeyRoute, http.StatusPermanentRedirect, 0)
	r.Observe(server.KeyRoute, http.StatusGone, 0)
	r.Observe("/-/login", http.StatusSeeOther, 0)

	page := httptest.NewRecorder()
	assert.NoError(t, metrics.Route(r, vm.NewSet()).Handle(page, nil))
	assert.Subset(t, strings.Split(page.Body.String(), "\n"), []string{
		`urlshort_request_duration_seconds_bucket{route="/:code",status="302",le="0.00025"} 0`,
		`urlshort_request_duration_seconds_bucket{route="/:code",status="302",le="0.001"} 1`,
		`urlshort_request_duration_seconds_bucket{route="/:code",status="302",le="10"} 2`,
		`urlshort_request_duration_seconds_bucket{route="/:code",status="302",le="+Inf"} 3`,
		`urlshort_request_duration_seconds_sum{route="/:code",status="302"} 60.003`,
		`urlshort_requests_total{route="/:code",status="410"} 1`,
		`urlshort_redirects_total 4`,
	})
}

func TestObserveDoesNotAllocate(t *testing.T) {
	r := metrics.NewRequests()
	assert.Zero(t, testing.AllocsPerRun(100, func() { r.Observe(server.KeyRoute, http.StatusFound, time.Microsecond) }))
}

func BenchmarkObserve(b *testing.B) {
	r := metrics.NewRequests()
	for b.Loop() {
		r.Observe(server.KeyRoute, http.StatusFound, 2*time.Microsecond)
	}
}
