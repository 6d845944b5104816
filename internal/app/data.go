package app

import (
	"fmt"
	"io"
	"net/http"

	"github.com/VictoriaMetrics/metrics"

	"example.com/urlshort/internal/journal"
	"example.com/urlshort/internal/journal/disk"
	"example.com/urlshort/internal/server"
	"example.com/urlshort/keygen"
	"example.com/urlshort/store"
)

// leastBacklog is what a backup may hold of the writes made during it, however
// full memory is. A server that full takes few writes.
const leastBacklog = 4 << 20

type data struct{ journal *journal.Journal }

// DataCommands returns the subcommands that work on a data directory.
func DataCommands() map[string]Command {
	return map[string]Command{"restore": journal.RestoreCommand, "repair": journal.RepairCommand}
}

// openData locks the data directory, if there is one, and reads the secret and the counter.
func (b *Standalone) openData(a *App, links *store.Options, keys *keygen.Options) (err error) {
	if b.Dir == "" {
		b.journal = journal.InMemory()
	} else if b.journal, err = journal.Open(disk.Path(b.Dir), a.Log); err != nil {
		return journal.Explain(b.Dir, err)
	}
	a.OnStop(b.journal.Close)
	links.Journal, *keys = b.journal, b.journal.KeyOptions()
	a.KeepFirstKey = b.journal.KeepFirstKey
	return nil
}

// loadData brings back what the data directory holds, and keeps it from now on.
func (b *Standalone) loadData(a *App) error {
	j := b.journal
	if err := j.Load(journal.State{Links: b.links, Tokens: b.tokens, Analytics: b.clicks}); err != nil {
		return journal.Explain(b.Dir, err)
	}
	a.Handle(server.Route{Method: http.MethodGet, Path: "/api/v1/backup", Need: server.NeedAdmin, Handle: backup(a, j)})
	if b.Dir != "" {
		a.Go(j.Run)
		a.Metrics.RegisterMetricsWriter(func(w io.Writer) { writeDataMetrics(w, j.Status()) })
	}
	return nil
}

func backup(a *App, j *journal.Journal) server.Handler {
	return func(w http.ResponseWriter, r *server.Request) error {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", fmt.Sprintf(`attachment; filename="urlshort-%s.backup"`, a.Now().UTC().Format("20060102-150405")))
		w.Header().Set("Cache-Control", "no-store")
		if r.Method == http.MethodHead {
			return nil
		}
		return j.Backup(r.Context(), server.NewStream(w, r), max(leastBacklog, a.Room()/2))
	}
}

func writeDataMetrics(w io.Writer, s journal.Status) {
	var failing uint64
	if s.Failing {
		failing = 1
	}
	metrics.WriteGaugeUint64(w, "urlshort_journal_failing", failing)
	metrics.WriteCounterUint64(w, "urlshort_journal_failures_total", uint64(s.Failures))
	metrics.WriteCounterUint64(w, "urlshort_journal_syncs_total", uint64(s.Syncs))
	metrics.WriteCounterUint64(w, "urlshort_journal_compactions_total", uint64(s.Compactions))
	metrics.WriteCounterUint64(w, "urlshort_journal_compaction_failures_total", uint64(s.CompactionFailures))
	metrics.WriteGaugeUint64(w, "urlshort_data_bytes", uint64(s.Bytes))
}
