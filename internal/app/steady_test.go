package app_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/internal/features/steady"
)

func TestAJumpIsBelievedOnlyOnceItHasLasted(t *testing.T) {
	const year, slack, probation = 365 * 24 * time.Hour, 2 * time.Second, time.Hour
	synctest.Test(t, func(t *testing.T) {
		var offset time.Duration
		now := steady.Clock(func() time.Time { return time.Now().Add(offset) })
		for i, step := range []struct{ pass, offset, want time.Duration }{
			{2 * probation, 0, 0},
			{0, year, slack},
			{3 * time.Second, year, slack},
			{0, 0, 0},
			{0, -year, -year},
			{time.Second, 0, 0}, // the way back from a short jump into the past is no jump
			{0, year, slack},
			{probation - time.Second, 2 * year, slack},
			{probation - time.Second, 2 * year, slack},
			{time.Second, 2 * year, 2 * year},
		} {
			time.Sleep(step.pass)
			offset = step.offset
			assert.Equal(t, step.want, time.Until(now()), "step %d", i)
		}
	})
}
