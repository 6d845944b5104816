package app_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/apitest"
)

func TestKeysLastAndGoIntoABackup(t *testing.T) {
	t.Parallel()
	dir, restored := t.TempDir(), t.TempDir()
	s := apitest.Start(t, run, baseURL, "-data", dir)
	first := s.AsFirst()
	ops, blog, gone := first.AddKey(`{"owner":"ops","role":"admin"}`), first.AddKey(`{"owner":"blog","role":"yourls"}`), first.AddKey(`{"owner":"gone"}`)
	first.Revoke(gone.ID)
	first.Revoke(apitest.Decode[struct{ Items []struct{ ID string } }](first.Get("/api/v1/keys"), http.StatusOK).Items[0].ID)
	want, backup := s.As(ops.Secret).Get("/api/v1/keys").Body, s.As(ops.Secret).Get("/api/v1/backup").Body
	assert.NotContains(t, want, `"first"`)
	assert.NotContains(t, backup, "usk_")
	s.Stop()
	exit, output := command("restore", "-data", restored, apitest.WriteFile(t, backup))
	require.Zero(t, exit, output)

	for _, dir := range []string{dir, restored} {
		again := apitest.Start(t, run, baseURL, "-data", dir)
		assert.Equal(t, want, again.As(ops.Secret).Get("/api/v1/keys").Body)
		assert.Equal(t, http.StatusOK, again.Get("/yourls-api.php?action=version&signature="+blog.Secret).Status)
		assert.Equal(t, http.StatusUnauthorized, again.As(gone.Secret).Get("/api/v1/urls").Status)
	}
}

func TestSignInFlagsNeedEachOther(t *testing.T) {
	t.Parallel()
	for flag, needs := range map[string]string{"-auth-header": "-trusted-proxy", "-auth-admin": "-auth-header"} {
		exit, output := command(flag, "Remote-User")
		assert.Equal(t, 2, exit)
		assert.Contains(t, output, "needs "+needs)
	}
}
