package main

import (
	"context"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/stretchr/testify/suite"

	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/internal/app"
	"example.com/urlshort/internal/testkit/apitest"
)

func TestTheManualsACLLineIsEnough(t *testing.T) {
	manual, err := os.ReadFile("../docs/scaling.md")
	require.NoError(t, err)
	valkey := valkeytest.Start(t)
	valkey.Do(strings.Fields(regexp.MustCompile(`(?m)^ACL SETUSER .*`).FindString(string(manual)))...)

	suite.Run(t, &apitest.Suite{Main: func(ctx context.Context, args []string, getenv func(string) string, env app.Env) int {
		return nodeOf("redis://urlshort:PASSWORD@"+valkey.Addr, "us:"+valkeytest.Prefix())(ctx, args, getenv, env)
	}})
	assert.Equal(t, "[]", valkey.Do("ACL", "LOG"), "not even background work was refused")
}
