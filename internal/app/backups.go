package app

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"example.com/urlshort/internal/features/steady"
	"example.com/urlshort/internal/http/server"
	"example.com/urlshort/internal/storage/journal"
)

// leastBacklog is what a backup may hold of the writes made during it, however
// full memory is. A server that full takes few writes.
const leastBacklog = 4 << 20

// backup returns the handler that sends one.
func (p *Parts) backup(data Data) server.Handler {
	return func(w http.ResponseWriter, r *server.Request) error {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", fmt.Sprintf("attachment; filename=%q", p.Now().UTC().Format(journal.BackupName)))
		if r.Method == http.MethodHead {
			return nil
		}
		backlog := p.Ceiling.Room() / 4
		if backlog < leastBacklog || r.Reserve(backlog) != nil { // a backup is never refused
			backlog = leastBacklog
		}
		return data.Backup(r.Context(), server.NewStream(w, r), backlog)
	}
}

// startBackups fills -backup-dir, if it is given. A failure is tried again within the hour.
func (p *Parts) startBackups(data Data) error {
	cfg := p.Config.Data
	if cfg.BackupDir == "" {
		return nil
	}
	archive, err := data.Archive(data.dir, cfg.BackupDir)
	if err != nil {
		return fmt.Errorf("-backup-dir: %w", err)
	}
	success := p.Metrics.NewGauge("urlshort_backup_last_success_timestamp_seconds", nil)
	p.Go(func(ctx context.Context) {
		for ctx.Err() == nil {
			wait := cfg.BackupEvery - p.Now().Sub(archive.Latest()).Abs() // the clock may have been set back
			if wait <= 0 {
				wait = cfg.BackupEvery
				p.addBackup(ctx, archive)
			}
			success.Set(float64(max(archive.Latest().Unix(), 0)))
			steady.Sleep(ctx, min(wait, time.Hour))
		}
	})
	return nil
}

func (p *Parts) addBackup(ctx context.Context, archive *journal.Archive) {
	backlog := max(p.Ceiling.Room()/4, leastBacklog)
	if release, err := p.Ceiling.Reserve(ctx, "-backup-dir", backlog); err == nil {
		defer release()
	} else {
		backlog = leastBacklog
	}
	err := archive.Add(ctx, p.Now(), p.Config.Data.BackupKeep, backlog)
	if err != nil && ctx.Err() == nil {
		p.Log.Error("a backup to -backup-dir failed", "error", err)
		p.Notify("backup.failed", map[string]string{"error": err.Error()})
	}
}
