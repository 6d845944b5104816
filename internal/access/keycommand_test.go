package access

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/gofrs/flock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A keyFile is a path that the key command finds in URLSHORT_KEYS.
type keyFile string

func newKeyFile(t *testing.T) keyFile { return keyFile(filepath.Join(t.TempDir(), "keys")) }

func (f keyFile) run(args ...string) (status int, stdout, stderr string) {
	env := map[string]string{"URLSHORT_KEYS": string(f), "URLSHORT_RATE": "99"}
	var out, errs strings.Builder
	status = KeyCommand(args, func(name string) string { return env[name] }, &out, &errs)
	return status, out.String(), errs.String()
}

func (f keyFile) mustRun(t *testing.T, args ...string) string {
	t.Helper()
	status, stdout, stderr := f.run(args...)
	require.Zero(t, status, stderr)
	return strings.TrimSuffix(stdout, "\n")
}

func (f keyFile) text(t *testing.T) string {
	t.Helper()
	data, err := os.ReadFile(string(f))
	require.NoError(t, err)
	return string(data)
}

func (f keyFile) find(t *testing.T, key string) (entry, bool) {
	t.Helper()
	keys, err := ParseKeys(strings.NewReader(f.text(t)))
	require.NoError(t, err)
	return tokenOf(key).in(keys)
}

func (f keyFile) assertNoDraft(t *testing.T) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join(filepath.Dir(string(f)), "*"))
	require.NoError(t, err)
	assert.Equal(t, []string{string(f), string(f) + ".lock"}, files)
}

func idOf(key string) string { return tokenOf(key).hash().id() }

func TestAddListRevoke(t *testing.T) {
	f := newKeyFile(t)
	first := keyFile("overridden").mustRun(t, "-keys", string(f), "alice")
	assert.Regexp(t, `^usk_[a-z2-7]{26}$`, first)
	assert.NotContains(t, f.text(t), strings.TrimPrefix(first, keyPrefix))

	require.NoError(t, os.WriteFile(string(f), []byte(f.text(t)+"# a note, without a newline"), 0o600))
	second := f.mustRun(t, "-rate", "0", "alice")
	ops := f.mustRun(t, "Ops team", "-admin")
	assert.Equal(t, idOf(first)+"  alice     owner  rate=default\n"+
		idOf(second)+"  alice     owner  rate=0\n"+
		idOf(ops)+"  Ops team  admin  rate=default", f.mustRun(t, "-list"))

	assert.Empty(t, f.mustRun(t, "-revoke", idOf(first)))
	for key, want := range map[string]bool{first: false, second: true, ops: true} {
		_, found := f.find(t, key)
		assert.Equal(t, want, found)
	}
	assert.Contains(t, f.text(t), "\n# a note, without a newline\n")
	f.assertNoDraft(t)
}

func TestKeyCommandMistakesChangeNothing(t *testing.T) {
	f := newKeyFile(t)
	key := f.mustRun(t, "alice")
	before := f.text(t)
	for _, tc := range []struct {
		args   []string
		status int
		want   string
	}{
		{nil, 2, "give one NAME"},
		{[]string{"Ops", "team"}, 2, "in quotes"},
		{[]string{"-keys", "", "bob"}, 2, "-keys FILE"},
		{[]string{"-nope"}, 2, "-nope"},
		{[]string{"-rate", "-1", "bob"}, 2, "0 for no limit"},
		{[]string{"-list", "bob"}, 2, "one at a time"},
		{[]string{"-revoke", idOf(key), "-admin"}, 2, "one at a time"},
		{[]string{"public"}, 2, "choose another"},
		{[]string{"bob\neve admin 0"}, 2, "printable"},
		{[]string{"#bob"}, 2, "cannot start with #"},
		{[]string{"bob "}, 2, "between words"},
		{[]string{"-revoke", "alice"}, 1, "-list shows the ids"},
		{[]string{"-revoke", key}, 1, "this one's is " + idOf(key)},
		{[]string{"-keys", string(f) + "2", "-list"}, 1, "does not exist"},
		{[]string{"-keys", filepath.Join(string(f)+"2", "keys"), "bob"}, 1, "directory must exist"},
		{[]string{"-keys", t.TempDir(), "bob"}, 1, "not a regular file"},
	} {
		status, stdout, stderr := f.run(tc.args...)
		assert.Equal(t, tc.status, status, tc.args)
		assert.Empty(t, stdout, tc.args)
		assert.Contains(t, stderr, tc.want, tc.args)
		assert.Equal(t, 1, strings.Count(stderr, "\n"), tc.args)
	}
	assert.Equal(t, before, f.text(t))
	assert.Contains(t, f.mustRun(t, "-h"), "-revoke ID")
}

func TestAnotherFileIsLeftAlone(t *testing.T) {
	f := newKeyFile(t)
	require.NoError(t, os.WriteFile(string(f), []byte("bad.example\n"), 0o600))
	status, stdout, stderr := f.run("alice")
	assert.Equal(t, 1, status)
	assert.Empty(t, stdout)
	assert.Contains(t, stderr, string(f)+": line 1")
	assert.Equal(t, "bad.example\n", f.text(t))
	f.assertNoDraft(t)
}

func TestWritersAtOnceLoseNothing(t *testing.T) {
	f := newKeyFile(t)
	doomed := f.mustRun(t, "doomed")
	f.mustRun(t, "kept")

	added := make([]string, 12)
	var writers sync.WaitGroup
	for i := range added {
		writers.Go(func() { _, added[i], _ = f.run("alice") })
	}
	writers.Go(func() { f.run("-revoke", idOf(doomed)) })
	done := make(chan struct{})
	go func() { writers.Wait(); close(done) }()

	for reading := true; reading; {
		select {
		case <-done:
			reading = false
		default:
		}
		if data, err := os.ReadFile(string(f)); err == nil { // Windows may refuse during the rename
			keys, err := ParseKeys(bytes.NewReader(data))
			assert.NoError(t, err)
			assert.NotEmpty(t, keys.byHash, "a server never sees part of the file")
		}
	}
	for _, key := range added {
		_, found := f.find(t, strings.TrimSpace(key))
		assert.True(t, found)
	}
	_, found := f.find(t, doomed)
	assert.False(t, found)
}

func TestALockLeftByACrashIsNotInTheWay(t *testing.T) {
	f := newKeyFile(t)
	require.NoError(t, os.WriteFile(string(f)+".lock", []byte("half a draft"), 0o600))
	_, found := f.find(t, f.mustRun(t, "alice"))
	assert.True(t, found)
}

func TestALockThatIsHeldIsNamed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newKeyFile(t)
		lock := flock.New(string(f) + ".lock")
		require.NoError(t, lock.Lock())
		defer lock.Close()
		status, _, stderr := f.run("alice")
		assert.Equal(t, 1, status)
		assert.Contains(t, stderr, "another process holds "+lock.Path())
	})
}
