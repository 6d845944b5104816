package journal

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/storage/journal/disk"
)

func day(n int) time.Time { return created.AddDate(0, 0, n) }

// backUp starts on data, and adds a backup to dir on each of days, keeping two.
func backUp(t *testing.T, data, dir string, days ...int) {
	t.Helper()
	n := start(t, disk.Path(data))
	a, err := n.Archive(data, dir)
	require.NoError(t, err)
	for _, d := range days {
		require.NoError(t, a.Add(ctx, day(d), 2, 1<<20))
	}
	require.NoError(t, n.Close())
}

func assertHasDays(t *testing.T, dir string, days ...int) {
	t.Helper()
	var want []string
	for _, d := range days {
		want = append(want, day(d).Format(BackupName))
	}
	got, err := disk.Path(dir).List()
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestAnArchiveKeepsTheLastThatItMade(t *testing.T) {
	t.Parallel()
	data, dir := t.TempDir(), filepath.Join(t.TempDir(), "new")
	backUp(t, data, dir, 900, 1) // a clock that was wrong
	backUp(t, data, dir, 2)
	assertHasDays(t, dir, 1, 2)

	n := start(t, disk.Path(data))
	defer n.Close()
	a, err := n.Archive(data, dir)
	require.NoError(t, err)
	assert.Equal(t, day(2), a.Latest())
	require.NoError(t, os.Remove(filepath.Join(dir, day(2).Format(BackupName))))
	assert.Equal(t, day(1), a.Latest())
}

func TestOtherDataErodesNoBackup(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(t *testing.T, other, data, dir string){
		"empty": func(*testing.T, string, string, string) {},
		"restored": func(t *testing.T, other, _, dir string) {
			require.NoError(t, withFile(disk.Path(dir), day(1).Format(BackupName), func(f disk.File, size int64) error {
				return Restore(disk.Path(other), "backup", f, size)
			}))
		},
		"emptied but for its ledger": func(t *testing.T, other, data, _ string) {
			require.NoError(t, os.Rename(filepath.Join(data, ledgerName), filepath.Join(other, ledgerName)))
		},
	} {
		t.Run(name, func(t *testing.T) {
			other, data, dir := t.TempDir(), t.TempDir(), t.TempDir()
			backUp(t, data, dir, 1, 2)
			prepare(t, other, data, dir)
			backUp(t, other, dir, 3, 4, 5)
			assertHasDays(t, dir, 1, 2, 4, 5)
		})
	}
}

func TestABackupNeverReplacesAnother(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	backUp(t, t.TempDir(), dir, 1)
	backUp(t, t.TempDir(), dir, 1)
	names, err := disk.Path(dir).List()
	require.NoError(t, err)
	assert.Equal(t, []string{"urlshort-20270102-090000.backup", "urlshort-20270102-090001.backup"}, names)
}
