package main

import (
	"fmt"
	"net/http"
	"time"
)

// scale compares a server that holds very many links with a usual one, and
// follows its links while it grows, writes snapshots and restarts.
func (b *bench) scale() error {
	small, err := b.startFilled("-analytics=false", "-data", b.dataDir())
	if err != nil {
		return err
	}
	large, err := b.startReal("-analytics=false", "-data", b.dataDir())
	if err != nil {
		return err
	}
	began := time.Now()
	if err := large.fill(max(b.many/10, 1)); err != nil {
		return err
	}
	fmt.Printf("- Import of %d links with `-data`: %.1f s\n", large.count(), time.Since(began).Seconds())
	if large, err = b.restart(large); err != nil {
		return err
	}
	fmt.Printf("- Restart with %d links: %.1f s\n", large.count(), large.startup.Seconds())

	// From a tenth to the whole, each shard doubles three times.
	progress("growing to %d links", b.many)
	growing := redirects("growing", large)
	if err := b.during(growing, func() error { return large.fill(b.many) }); err != nil {
		return err
	}
	growing.printLatency("an import grows it tenfold, with " + large.metric("urlshort_journal_compactions_total") + " compactions")
	saving := redirects("saving", large)
	if err := b.during(saving, func() error {
		status, _, err := large.do(http.MethodGet, backupPath, nil)
		if err == nil && status != http.StatusOK {
			err = fmt.Errorf("the backup gave %d", status)
		}
		return err
	}); err != nil {
		return err
	}
	saving.printLatency("a backup streams")
	if large, err = b.restart(large); err != nil {
		return err
	}
	fmt.Printf("- Restart with %d links: %.1f s, and %.0f MiB resident\n\n", large.count(), large.startup.Seconds(), large.mib("VmRSS"))

	loads := []*load{redirects(fmt.Sprint(small.count(), " links"), small), redirects(fmt.Sprint(large.count(), " links"), large)}
	if err := b.compare(loads...); err != nil {
		return err
	}
	printTable(loads...)
	return nil
}

// during runs rounds of l for as long as work takes, or a quarter of an hour.
func (b *bench) during(l *load, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	for began := time.Now(); time.Since(began) < 15*time.Minute; {
		r, err := b.measure(l, b.seconds)
		if err != nil {
			return err
		}
		l.rounds = append(l.rounds, r)
		select {
		case err := <-done:
			return err
		default:
		}
	}
	return fmt.Errorf("%s took too long", l.name)
}

func (l *load) printLatency(while string) {
	sum, slow := l.total(), 0
	for _, r := range l.rounds {
		if r.p99 >= 50*time.Millisecond {
			slow++
		}
	}
	fmt.Printf("- While %s: %.0f redirects/s; p99 %.0f ms in the worst round, and 50 ms or more in %d of %d\n", while, sum.rate(), ms(sum.p99), slow, len(l.rounds))
}
