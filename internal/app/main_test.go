package app_test

import (
	"testing"

	"example.com/urlshort/internal/features/gate"
	"example.com/urlshort/internal/testkit/effort"
)

func TestMain(m *testing.M) {
	gate.Cost = 1000 // the real cost has its test in gate
	effort.Main(m)
}
