package access

import (
	"context"
	"fmt"
	"time"
)

// AllowCreates takes n creations from the allowance of a caller with a key, or
// none: it then returns a *RateError. A dry run only asks.
func (g *Guard) AllowCreates(ctx context.Context, c Caller, n int, dryRun bool) error {
	rate := g.rateOf(c)
	if rate == 0 || n == 0 {
		return nil
	}
	ask := min(n, rate+1)
	if dryRun {
		ask = rate + 1 // is always refused, with a wait that tells what is left
	}
	wait, err := g.opts.Limiter.Take(ctx, c.bucket(), rate, ask)
	unit := max(time.Minute/time.Duration(rate), 1)
	fit := max(ask-int((wait+unit-1)/unit), 0)
	if err != nil || fit >= n {
		return err
	}
	wait, remedy := time.Duration(0), "Split the file, or ask an admin to raise the key's rate or to import it"
	if n <= rate {
		wait = wholeSeconds(min(time.Duration(n-fit)*unit, time.Minute))
		remedy = fmt.Sprintf("Try again in %v", wait)
	}
	return &RateError{wait, fmt.Sprintf("Nothing was imported: the file has %d rows, and %d would fit now, as this key may make %d links a minute. %s.", n, fit, rate, remedy)}
}
