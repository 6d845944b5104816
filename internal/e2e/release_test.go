package e2e

import (
	"bytes"
	"fmt"
	"maps"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"example.com/urlshort/internal/testkit/release"
)

func TestReleasedPackagesKeepTheirAPI(t *testing.T) {
	source, apidiff := release.Source(t), strings.TrimSpace(release.Run(t, ".", "go", "tool", "-n", "apidiff"))
	for _, name := range []string{"keygen", "store", "validate", "shortener"} {
		pkg, api := "example.com/urlshort/"+name, filepath.Join(t.TempDir(), name)
		release.Run(t, source, apidiff, "-w", api, pkg)
		assert.Empty(t, release.Run(t, filepath.Join("..", ".."), apidiff, "-incompatible", api, pkg), name)
	}
}

func TestRelease(t *testing.T) {
	released, dir := release.Build(t, "."), t.TempDir()
	keyFile, data := filepath.Join(dir, "keys"), filepath.Join(dir, "data")
	newKey := func(args ...string) string {
		return strings.TrimSpace(release.Run(t, dir, released, append([]string{"key", "-keys", keyFile}, args...)...))
	}
	keys := release.Keys{Admin: newKey("-admin", "root"), Alice: newKey("-rate", "100", "alice")}
	flags := append([]string{"-keys", keyFile}, release.SampleFlags...)
	copyOfData := func() string {
		to := filepath.Join(t.TempDir(), "data")
		require.NoError(t, os.CopyFS(to, os.DirFS(data)))
		return to
	}
	startOn := func(t *testing.T, data string) *process { return startServer(t, append(flags, "-data", data)...) }

	old := startProgram(t, released, append(flags, "-data", data)...)
	sample := release.Fill(t, old.URL, keys)
	download := func(from *process, path string) string {
		answer := send(t, http.MethodGet, from.URL+path, "", "Authorization", "Bearer "+keys.Admin)
		require.Equal(t, http.StatusOK, answer.Status, path)
		return answer.Body
	}
	backup, document := download(old, "/api/v1/backup"), download(old, "/api/v1/openapi.json")
	exports := map[string]string{"csv": download(old, "/api/v1/export?format=csv"), "jsonl": download(old, "/api/v1/export?format=jsonl")}
	require.Zero(t, old.Stop())

	t.Run("its data directory opens, and opens again", func(t *testing.T) {
		data := copyOfData()
		sample.Check(t, startOn(t, copyOfData()).URL)
		require.Zero(t, startOn(t, data).Stop())
		sample.Check(t, startOn(t, data).URL)
	})
	t.Run("its backup is restored", func(t *testing.T) {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "backup"), []byte(backup), 0o600))
		release.Run(t, dir, binary, "restore", "-data", "data", "backup")
		sample.Check(t, startOn(t, filepath.Join(dir, "data")).URL)
	})
	t.Run("its damaged directory is repaired", func(t *testing.T) {
		data := copyOfData()
		journals, _ := filepath.Glob(filepath.Join(data, "journal-*"))
		require.Len(t, journals, 1)
		journal, err := os.ReadFile(journals[0])
		require.NoError(t, err)
		journal[bytes.Index(journal, []byte("example.com/off"))] ^= 1
		require.NoError(t, os.WriteFile(journals[0], journal, 0o600))

		assert.Contains(t, release.Run(t, ".", binary, "repair", "-data", data), "Lost: ")
		want := slices.DeleteFunc(slices.Collect(strings.Lines(exports["jsonl"])), func(line string) bool { return strings.Contains(line, "example.com/off") })
		got := slices.Collect(strings.Lines(download(startOn(t, data), "/api/v1/export?format=jsonl")))
		require.Len(t, got, len(want), "only the damaged link is lost")
		for i := range want {
			assert.JSONEq(t, want[i], got[i])
		}
	})
	for format, export := range exports {
		t.Run("its "+format+" export is imported", func(t *testing.T) {
			p := startServer(t, flags...)
			answer := send(t, http.MethodPost, p.URL+"/api/v1/import", export, "Authorization", "Bearer "+keys.Admin)
			require.Equal(t, http.StatusOK, answer.Status, answer.Body)
			sample.CheckLinks(t, p.URL)
		})
	}
	t.Run("its keys keep their ids, roles and rates", func(t *testing.T) {
		list := func(program string) []string {
			return strings.Fields(release.Run(t, dir, program, "key", "-keys", keyFile, "-list"))
		}
		assert.Subset(t, list(binary), list(released))
	})
	t.Run("its flags are there", func(t *testing.T) {
		for _, args := range [][]string{{"-h"}, {"key", "-h"}, {"restore", "-h"}, {"repair", "-h"}} {
			assert.Subset(t, release.Flags(t, command(args...)), release.Flags(t, exec.Command(released, args...)), args)
		}
	})
	t.Run("its routes and fields are there", func(t *testing.T) {
		now := offers(t, download(startServer(t, flags...), "/api/v1/openapi.json"))
		before := offers(t, document)
		require.True(t, before["POST /api/v1/urls 201.shortUrl string"])
		maps.DeleteFunc(before, func(offer string, _ bool) bool { return now[offer] })
		assert.Empty(t, slices.Sorted(maps.Keys(before)))
	})
}

// offers returns each route, parameter, status, header and JSON field of an OpenAPI
// document. TestAnswersAgreeWithOpenAPI holds the server to its own.
func offers(t *testing.T, document string) map[string]bool {
	doc, err := openapi3.NewLoader().LoadFromData([]byte(document))
	require.NoError(t, err)
	found := map[string]bool{}
	var addSchema func(at string, ref *openapi3.SchemaRef)
	addSchema = func(at string, ref *openapi3.SchemaRef) {
		if found[at] = true; ref == nil {
			return
		}
		s := ref.Value
		for _, kind := range s.Type.Slice() {
			found[at+" "+kind] = true
		}
		for _, value := range s.Enum {
			found[fmt.Sprint(at, " = ", value)] = true
		}
		for name, field := range s.Properties {
			addSchema(at+"."+name, field)
		}
		for _, part := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf, openapi3.SchemaRefs{s.Items, s.AdditionalProperties.Schema}) {
			addSchema(at, part)
		}
	}
	addBody := func(at string, content openapi3.Content) {
		found[at] = true
		for kind, media := range content {
			if strings.HasSuffix(kind, "json") {
				addSchema(at, media.Schema)
			}
		}
	}
	for path, item := range doc.Paths.Map() {
		for method, op := range item.Operations() {
			route := method + " " + path
			for _, p := range slices.Concat(item.Parameters, op.Parameters) {
				addSchema(route+" "+p.Value.In+" "+p.Value.Name, p.Value.Schema)
			}
			if op.RequestBody != nil {
				addBody(route+" body", op.RequestBody.Value.Content)
			}
			for status, answer := range op.Responses.Map() {
				addBody(route+" "+status, answer.Value.Content)
				for name := range answer.Value.Headers {
					found[route+" "+status+" "+name] = true
				}
			}
		}
	}
	return found
}
