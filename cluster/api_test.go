package main

import (
	"context"
	"testing"

	"github.com/stretchr/testify/suite"

	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/testkit/apitest"
)

// nodeOf returns the run function of a node that shares its links with all others
// that have the same url and prefix.
func nodeOf(url, prefix string) apitest.Main {
	return func(ctx context.Context, args []string, getenv func(string) string, env app.Env) int {
		return program(prefix).Run(ctx, args, func(name string) string {
			if name == "URLSHORT_VALKEY" {
				return url
			}
			return getenv(name)
		}, env)
	}
}

func TestAPI(t *testing.T) {
	valkeytest.OnBoth(t, func(t *testing.T, url string) {
		suite.Run(t, &apitest.Suite{Main: func(ctx context.Context, args []string, getenv func(string) string, env app.Env) int {
			return nodeOf(url, valkeytest.Prefix())(ctx, args, getenv, env)
		}})
	})
}
