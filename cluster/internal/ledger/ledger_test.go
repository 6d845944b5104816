//go:build unix

package ledger

import (
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/cluster/internal/valkeytest"
)

var first = []valkey.Partition{0}

// open returns a ledger that settles into the key "total", and what it takes next.
func open(t *testing.T, srv *valkeytest.Server, summed func()) (*Ledger, *string) {
	db, next := valkeytest.Open(t, srv.URL(), "us:"), new(string)
	return New(Options{
		DB: db, Name: "test", Long: 20,
		Take: func(valkey.Partition) (entries string) {
			entries, *next = *next, ""
			return entries
		},
		Sum: func(p valkey.Partition, entries string) (keys, args []string) {
			summed()
			return []string{db.Key(p, "total")}, []string{entries}
		},
		Settlement: NewSettlement(`redis.call('APPEND', KEYS[2], ARGV[2]) return {}`),
	}), next
}

func TestABatchWhoseAnswerWasLostIsAppendedOnce(t *testing.T) {
	srv := valkeytest.Start(t)
	l, next := open(t, srv, func() {})
	*next = "a"
	l.Append(t.Context(), first)

	srv.Signal(syscall.SIGSTOP)
	*next = "b"
	l.Append(t.Context(), first)
	require.True(t, l.Stuck(0))
	srv.Signal(syscall.SIGCONT)
	srv.Await("ab", "GET", l.Key(0))

	*next = "c"
	require.Eventually(t, func() bool {
		l.Append(t.Context(), first)
		return !l.Stuck(0)
	}, time.Minute, 20*time.Millisecond)
	assert.Equal(t, "abc", srv.Do("GET", l.Key(0)))
}

func TestALongLedgerIsSettledOnce(t *testing.T) {
	srv := valkeytest.Start(t)
	rival, rivalNext := open(t, srv, func() {})
	var meanwhile func()
	l, next := open(t, srv, func() { meanwhile() })
	total := l.opts.DB.Key(0, "total")

	meanwhile = func() {
		*rivalNext = "late"
		rival.Append(t.Context(), first)
	}
	*next = "0123456789"
	l.Append(t.Context(), first)
	require.True(t, l.Tidy(t.Context()))
	assert.Equal(t, "0123456789", srv.Do("GET", total))
	assert.Equal(t, "late", srv.Do("GET", l.Key(0)))

	meanwhile = func() { // and the ledger comes to look just as it did
		rival.Settle(t.Context(), first)
		*rivalNext = "late"
		rival.Append(t.Context(), first)
	}
	l.Settle(t.Context(), first)
	assert.Equal(t, "0123456789late", srv.Do("GET", total))
	assert.Equal(t, "late", srv.Do("GET", l.Key(0)))
}
