package links

import (
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/cluster/internal/valkey"
	"example.com/urlshort/cluster/internal/valkeytest"
	"example.com/urlshort/store"
)

func TestTombstonesOfFormat1AreCountedAndForgotten(t *testing.T) {
	valkeytest.OnBoth(t, func(t *testing.T, url string) {
		s, neighbour, ctx := open(t, url, valkeytest.Prefix()), open(t, url, valkeytest.Prefix()), t.Context()
		const each = 1200
		var cmds []valkey.Command
		for i := range each {
			for code, owner := range map[string]string{fmt.Sprint("old-", i): "alice", fmt.Sprint("OLD-", i): "bob"} {
				tombstone := Encode(store.Link{Code: code, Kind: store.Alias, Owner: owner, Seq: 1, Deleted: true})
				cmds = append(cmds, valkey.Cmd("HSET", s.groupKey(code), recordField(code), tombstone), valkey.Cmd("HSET", neighbour.groupKey(code), recordField(code), tombstone))
			}
		}
		_, err := s.Add(ctx, store.Link{Code: "live", Kind: store.Alias, Owner: "alice"}, store.Claim{})
		require.NoError(t, errors.Join(err, valkey.FirstError(s.db.Do(ctx, cmds...))))

		forgotten, err := s.Forget(ctx, func(l store.Link) bool { return l.Owner == "alice" })
		require.NoError(t, err)
		assert.Equal(t, each, forgotten)
		left, err := s.Tombstones(ctx)
		require.NoError(t, err)
		assert.EqualValues(t, each, left)
		_, err = s.Get(ctx, "live")
		assert.NoError(t, err)

		forgotten, err = neighbour.Forget(ctx, func(store.Link) bool { return true })
		require.NoError(t, err)
		assert.Equal(t, 2*each, forgotten)
		_, err = neighbour.Get(ctx, "old-7")
		assert.ErrorIs(t, err, store.ErrNotFound)
	})
}
