package store

import (
	"testing"

	"example.com/urlshort/internal/testkit/effort"
)

func TestMain(m *testing.M) { effort.Main(m) }
