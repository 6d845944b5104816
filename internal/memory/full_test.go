package memory

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"example.com/urlshort/shortener"
)

func TestARefusalSaysWhatHoldsTheMemory(t *testing.T) {
	c := New(1 << 30)
	c.Describe(func() int { return 0 }, func() int { return 200_000 })
	err := c.Forecast()(shortener.Link{}, 1<<40)
	assert.ErrorContains(t, err, "0 links and 200000 deleted aliases")
	assert.ErrorContains(t, err, "DELETE /api/v1/deleted")
}
