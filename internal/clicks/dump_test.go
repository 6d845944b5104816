package clicks

import (
	"encoding/hex"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"example.com/urlshort/internal/clicks/agent"
)

func (w *world) dump(t require.TestingT, all bool) (records [][]byte) {
	require.NoError(t, w.Dump(all, func(record []byte) error {
		w.Size() // would never return if the lock were held
		records = append(records, record)
		return nil
	}))
	return records
}

// Data directories hold records like these. They must be read for good.
var version1 = []string{
	"01 00 000102030405060708090a0b0c0d0e0f 00",
	"01 01 01 08 3030303030303030" + // the link
		"01 c0d4f9dc06" + // the rollup, and its latest click
		"03 a091a90e a00b 01 00  f0a503 0f 00 01  b116 01 01 00" + // a day, a quarter and a minute
		"01 04030201" + // a visitor
		"c2c602 19 d01d 01 11 01 22 01 23 01 14 01 00 0c 6e6577732e6578616d706c65" + // the open day
		"f2c502 0c d01d 01 11 01 22 01 23 01 0c 01 00", // an earlier one
}

var version2 = []string{
	version1[0],
	"01 01 01 08 3030303030303030" +
		"02 c0d4f9dc06" +
		"03 a091a90e a00b 01 00  f0a503 0f 00 01  b116 01 01 00" +
		"01 04030201" +
		"0a 09 687474703a2f2f612f" + // a target's name
		"25 a0f2f401 20 d01d 01 11 01 22 01 23 01 14 01 00 0c 6e6577732e6578616d706c65 d5a896b506 01 00" + // a quarter hour
		"f2c502 0c d01d 01 11 01 22 01 23 01 0c 01 00" + // two days
		"c2c602 20 d01d 01 11 01 22 01 23 01 14 01 00 0c 6e6577732e6578616d706c65 d5a896b506 01 00",
}

var version3 = []string{
	version1[0],
	"01 01 01 08 3030303030303030" +
		"03 c0d4f9dc06" +
		"03 a091a90e a00b 01 00  f0a503 0f 00 01  b116 01 01 00" +
		"01 04030201" +
		"0a 09 687474703a2f2f612f" +
		"25 a0f2f401 20 d01d 01 11 01 22 01 23 01 14 01 00 0c 6e6577732e6578616d706c65 d5a896b506 01 00" +
		"00 00 00 00" + // no hours, no days of a release, and nothing missing
		"f2c502 0c d01d 01 11 01 22 01 23 01 0c 01 00" +
		"c2c602 20 d01d 01 11 01 22 01 23 01 14 01 00 0c 6e6577732e6578616d706c65 d5a896b506 01 00",
}

// version3Clicks are the same three clicks, as a journal has them.
var version3Clicks = []string{
	"01 02" +
		"01 08 3030303030303030 01 0f 70 c0dca6db06 01 03 03 5345 01020304" +
		"01 08 3030303030303030 02 06 62 c08eefdc06" +
		"01 08 3030303030303030 03 25 74 c0d4f9dc06 01 03 03 5345 01020304 09 687474703a2f2f612f 6e6577732e6578616d706c65",
	version1[0],
}

var fixtures = [][]string{version1, version2, version3, version3Clicks}

func unhex(t require.TestingT, text string) []byte {
	b, err := hex.DecodeString(strings.ReplaceAll(text, " ", ""))
	require.NoError(t, err)
	return b
}

func TestRecordFormatIsPinned(t *testing.T) {
	w := newWorld(1, math.MaxInt64)
	w.key = VisitorKey{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15}
	w.dump(t, false)
	w.headChanged.Store(true)
	bot := &Click{At: epoch.Add(-2 * day).Unix(), Agent: agent.Agent{Bot: true}}
	for _, c := range []*Click{person(epoch.Add(-40*day), ""), bot, person(epoch, "news.example")} {
		c.Code, c.Seq, c.Visitor = []byte(w.links[0].Code), w.links[0].Seq, 0x01020304
		if len(c.Referrer) > 0 {
			c.Target = []byte("http://a/")
		}
		w.Add([]Click{*c})
	}
	w.age()
	for i, record := range slices.Concat(w.dump(t, true), w.dump(t, false)) {
		assert.Equal(t, strings.ReplaceAll(slices.Concat(version3, version3Clicks)[i], " ", ""), hex.EncodeToString(record))
	}

	key := w.Key()
	for version, texts := range fixtures {
		w.restart()
		for _, text := range texts {
			record := unhex(t, text)
			require.NoError(t, w.Load(record))
			clear(record)
		}
		assert.Equal(t, key, w.Key())
		report := w.report(t, 0, 3, "from=2027-01-01")
		assert.Equal(t, Figures{
			Clicks: 2, Bots: 1, Visitors: 1, Zone: "UTC", Series: report.Series,
			TablesFrom: at("2027-01-01T00:00:00Z"), TablesTo: at("2027-03-21T00:00:00Z"),
			Countries: []Share{{Name: "SE", Clicks: 2}},
			Referrers: []Share{{Name: "direct", Clicks: 1}, {Name: "news.example", Clicks: 1}},
			Devices:   []Share{{Name: "desktop", Clicks: 2}},
			Browsers:  []Share{{Name: "Firefox", Clicks: 2}},
			Systems:   []Share{{Name: "Linux", Clicks: 2}},
		}, report.Figures)
		assert.Equal(t, [][]Share{nil, {{"http://a/", 1}, {nameOther, 1}}}[min(version, 1)], report.Targets)
		assert.Equal(t, report.Figures, w.summary(t, "from=2027-01-01").Figures)
		assert.Equal(t, []Share{{"news.example", 1}}, w.report(t, 0, 3, "granularity=minute").Referrers)
		assert.Len(t, w.top(t, time.Minute), 1)
	}
}

func TestDumpOfChanges(t *testing.T) {
	w := newWorld(3, math.MaxInt64)
	for i := range 3 {
		w.click(i, epoch)
	}
	assert.Len(t, w.dump(t, true), 4)
	journal := w.dump(t, false)
	assert.Len(t, journal, 4)
	assert.Empty(t, w.dump(t, false))

	w.click(0, epoch)
	full := errors.New("disk full")
	require.ErrorIs(t, w.Dump(false, func(record []byte) error {
		journal = append(journal, record)
		return full
	}), full)
	assert.Less(t, len(journal[4]), 50, "the click alone")

	w.delete(1)
	_, bytes := w.Size()
	w.restart()
	for _, record := range journal {
		require.NoError(t, w.Load(record))
	}
	assert.Equal(t, []HotLink{{Code: "00000000", Clicks: 2}, {Code: "00000002", Clicks: 1}}, w.top(t, time.Hour))
	_, loaded := w.Size()
	assert.InEpsilon(t, bytes, loaded, 0.2)
	assert.Empty(t, w.dump(t, false))
}

func (w *world) load(t require.TestingT, records [][]byte) {
	for _, record := range records {
		require.NoError(t, w.Load(record))
	}
}

// A snapshot is taken some time after its journal begins, so the two overlap.
func TestASnapshotAndItsJournalHoldEachClickOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := newWorld(3, math.MaxInt64)
		var snapshot, journal [][]byte
		t.Repeat(map[string]func(*rapid.T){
			"click": func(t *rapid.T) {
				w.click(rapid.IntRange(0, 2).Draw(t, "link"), epoch.Add(-time.Duration(rapid.IntRange(0, 99).Draw(t, "age"))*time.Hour))
			},
			"save":     func(t *rapid.T) { journal = append(journal, w.dump(t, false)...) },
			"overflow": func(*rapid.T) { w.unsavedLimit = 0 },
			"snapshot": func(t *rapid.T) { snapshot = w.dump(t, true) },
			"compact": func(t *rapid.T) {
				journal = nil
				snapshot = w.dump(t, true)
			},
			"restart": func(t *rapid.T) {
				journal = append(journal, w.dump(t, false)...)
				before := w.summary(t, "")
				w.restart()
				w.load(t, slices.Concat(snapshot, journal))
				require.Equal(t, before, w.summary(t, ""))
			},
		})
	})
}

func TestClicksThatACrashLostAreReported(t *testing.T) {
	w := newWorld(3, math.MaxInt64)
	w.clickAll(2, 2)
	w.links[2].URL = "" // a further name
	for i, hits := range []uint64{2, 1, 1} {
		w.links[i].Hits = hits
		w.Missed(w.links[i])
	}
	records := w.dump(t, false)
	w.restart()
	w.load(t, records)
	w.now = epoch.Add(2 * day)

	assert.True(t, w.report(t, 0, 2, "").Partial)
	assert.True(t, w.summary(t, "").Partial)
	assert.False(t, w.summary(t, "to=2027-03-17").Partial, "before the last click that was saved")
	assert.False(t, w.summary(t, "from=2027-03-21").Partial, "after the restart")
	assert.False(t, w.report(t, 1, 1000, "").Partial, "it lost none, whatever hits it has since")
	assert.False(t, w.report(t, 2, 1, "").Partial)
}

func TestARestartUnderALowerCeilingDestroysNothing(t *testing.T) {
	w := newWorld(1000, math.MaxInt64)
	w.clickAll(1000, 1, 100)
	const past = "from=2026-01-01&to=2027-03-19"
	before := w.summary(t, past)
	for _, room := range []int64{-1 << 20, math.MaxInt64} {
		records := w.dump(t, true)
		w.room = room
		w.restart()
		w.load(t, records)
		w.click(0, epoch)
		assert.Equal(t, before, w.summary(t, past))
		assert.Zero(t, w.Losses())
	}
}

func TestLoadRefusesWhatItCannotRead(t *testing.T) {
	w := newWorld(1, math.MaxInt64)
	assert.ErrorContains(t, w.Load([]byte{2, 0}), "version 2")
	assert.ErrorContains(t, w.Load([]byte{1, 1, 1, 1, 'a', 4}), "version 4")
	for _, text := range slices.Concat(fixtures...) {
		record := unhex(t, text)
		for _, cut := range []int{0, 1, 3, 15, len(record) - 1} {
			assert.ErrorIs(t, w.Load(record[:cut]), errDamaged, cut)
		}
	}
}

func FuzzLoad(f *testing.F) {
	for _, text := range slices.Concat(fixtures...) {
		f.Add(unhex(f, text))
	}
	w := newWorld(1, math.MaxInt64)
	f.Fuzz(func(t *testing.T, record []byte) {
		w.restart()
		if w.Load(record) != nil {
			return
		}
		w.click(0, epoch)
		before, records := w.report(t, 0, 0, ""), w.dump(t, true)
		w.restart()
		for _, record := range records {
			require.NoError(t, w.Load(record))
		}
		require.Equal(t, before, w.report(t, 0, 0, ""))
	})
}
