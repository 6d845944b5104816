package main

import (
	"testing"

	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/apitest"
)

func TestEveryFieldSurvivesARestartAndABackup(t *testing.T) {
	dir, restored := t.TempDir(), t.TempDir()
	srv := apitest.Start(t, run, "-data", dir)
	check := srv.SetEveryField()
	exit, output := command("restore", "-data", restored, apitest.WriteFile(t, srv.Get("/api/v1/backup").Body))
	require.Zero(t, exit, output)
	srv.Stop()

	check(apitest.Start(t, run, "-data", dir))
	check(apitest.Start(t, run, "-data", restored))
}
