package reload_test

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/app/reload"
)

func parseText(r io.Reader) (*string, error) {
	data, err := io.ReadAll(r)
	text := string(data)
	if err == nil && strings.Contains(text, "broken") {
		err = errors.New("line 1: broken")
	}
	return &text, err
}

// watched is a file that holds "first" and is watched on the fake clock of synctest.
type watched struct {
	*testing.T
	path           string
	file           *reload.File[string]
	hup            chan os.Signal
	parses, errors atomic.Int32
	duringParse    atomic.Pointer[func()] // runs once
}

func watch(t *testing.T, test func(w *watched)) {
	synctest.Test(t, func(t *testing.T) {
		w := &watched{T: t, path: filepath.Join(t.TempDir(), "list"), hup: make(chan os.Signal)}
		w.write("first")
		var err error
		w.file, err = reload.Open(w.path, w.parse, slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{Level: slog.LevelError})))
		require.NoError(t, err)
		go w.file.Watch(t.Context(), w.hup)
		test(w)
	})
}

func (w *watched) parse(r io.Reader) (*string, error) {
	w.parses.Add(1)
	text, err := parseText(r)
	if f := w.duringParse.Swap(nil); f != nil {
		(*f)()
	}
	return text, err
}

// Write counts the errors that are logged.
func (w *watched) Write(line []byte) (int, error) {
	w.errors.Add(1)
	assert.Contains(w, string(line), filepath.Base(w.path))
	return len(line), nil
}

func (w *watched) write(text string) { assert.NoError(w, os.WriteFile(w.path, []byte(text), 0o600)) }

// after lets time pass and returns the version in force.
func (w *watched) after(d time.Duration) string {
	time.Sleep(d)
	synctest.Wait()
	return *w.file.Get()
}

// soon is what is left of the promised five seconds if parsing takes three.
const soon = 2 * time.Second

func TestAnUnchangedFileIsParsedOnce(t *testing.T) {
	watch(t, func(w *watched) {
		assert.Equal(w, "first", w.after(time.Minute))
		assert.EqualValues(w, 1, w.parses.Load())
	})
}

func TestRewriteThatKeepsItsSize(t *testing.T) {
	watch(t, func(w *watched) {
		info, err := os.Stat(w.path)
		require.NoError(w, err)
		w.write("FIRST")
		require.NoError(w, os.Chtimes(w.path, time.Time{}, info.ModTime().Add(-time.Hour)))
		assert.Equal(w, "FIRST", w.after(soon))

		w.write("First")
		require.NoError(w, os.Chtimes(w.path, time.Time{}, info.ModTime().Add(-time.Hour)))
		w.hup <- syscall.SIGHUP
		assert.Equal(w, "First", w.after(0), "one that keeps its time too needs the signal")
	})
}

func TestReplacementByRename(t *testing.T) {
	watch(t, func(w *watched) {
		require.NoError(w, os.WriteFile(w.path+".new", []byte("second"), 0o600))
		require.NoError(w, os.Rename(w.path+".new", w.path))
		assert.Equal(w, "second", w.after(soon))
	})
}

func TestSteadyReplacementsDoNotStarveIt(t *testing.T) {
	watch(t, func(w *watched) {
		const versions = 10
		for i := range versions { // all made first, so that no two share an inode
			require.NoError(w, os.WriteFile(fmt.Sprint(w.path, i), fmt.Append(nil, i), 0o600))
		}
		for i := range versions {
			require.NoError(w, os.Rename(fmt.Sprint(w.path, i), w.path))
			w.after(soon / versions)
		}
		assert.NotEqual(w, "first", w.after(0))
	})
}

func TestSwappedSymbolicLink(t *testing.T) {
	watch(t, func(w *watched) {
		for _, text := range []string{"second", "third"} {
			require.NoError(w, os.WriteFile(w.path+text, []byte(text), 0o600))
			if err := os.Symlink(w.path+text, w.path+".link"); err != nil {
				w.Skip("no symbolic links here:", err)
			}
			require.NoError(w, os.Rename(w.path+".link", w.path))
			assert.Equal(w, text, w.after(soon))
		}
	})
}

func TestSignalReadsAtOnce(t *testing.T) {
	watch(t, func(w *watched) {
		w.write("second")
		w.hup <- syscall.SIGHUP
		assert.Equal(w, "second", w.after(0))
		w.after(time.Minute)
		assert.EqualValues(w, 2, w.parses.Load(), "the poll does not read the same change again")
	})
}

func TestBrokenOrMissingIsLoggedOnceAndTheLastGoodStays(t *testing.T) {
	watch(t, func(w *watched) {
		w.write("broken")
		assert.Equal(w, "first", w.after(time.Minute))
		assert.EqualValues(w, 1, w.errors.Load())

		require.NoError(w, os.Remove(w.path))
		assert.Equal(w, "first", w.after(time.Minute))
		assert.EqualValues(w, 2, w.errors.Load())

		w.write("mended")
		assert.Equal(w, "mended", w.after(soon))
	})
}

func TestAHalfWrittenFileIsNotAdopted(t *testing.T) {
	watch(t, func(w *watched) {
		require.NoError(w, os.Rename(w.path, w.path+"~")) // as an editor does
		text := ""
		for range 20 {
			w.write(text)
			assert.Equal(w, "first", w.after(900*time.Millisecond))
			text += "more "
		}
		w.write(text)
		assert.Equal(w, text, w.after(soon))
		assert.Zero(w, w.errors.Load())
	})
}

func TestAWriteDuringTheReadDiscardsIt(t *testing.T) {
	watch(t, func(w *watched) {
		finish := func() { w.write("half and half") }
		w.duringParse.Store(&finish)
		w.write("half")
		w.hup <- syscall.SIGHUP
		assert.Equal(w, "first", w.after(0))
		assert.Equal(w, "half and half", w.after(soon))
	})
}

func TestOpenNamesTheFile(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "list")
	log := slog.New(slog.DiscardHandler)

	_, err := reload.Open(path, parseText, log)
	assert.ErrorIs(t, err, fs.ErrNotExist)
	assert.ErrorContains(t, err, path)

	require.NoError(t, os.WriteFile(path, []byte("broken"), 0o600))
	_, err = reload.Open(path, parseText, log)
	assert.EqualError(t, err, path+": line 1: broken")

	_, err = reload.Open(dir, parseText, log)
	assert.ErrorContains(t, err, dir+" is not a regular file")
}
