package app_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// layers are the folders in the order of their imports. Those of one layer may use each other.
var layers = [][]string{
	{"internal/app"},
	{"internal/http", "internal/storage", "internal/events"},
	{"internal/links"},
	{"internal/features", "internal/clicks", "internal/access", "internal/app/cli"},
	{"shortener"},
	{"store", "keygen", "validate"},
}

func layerOf(pkg string) int {
	for i, folders := range slices.Backward(layers) {
		if slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(pkg+"/", folder+"/") }) {
			return i
		}
	}
	return -1
}

func TestImportsPointOneWay(t *testing.T) {
	list := exec.CommandContext(t.Context(), "go", "list", "-f", `{{range .Imports}}{{$.ImportPath}} {{.}}{{"\n"}}{{end}}`, "../../...")
	out, err := list.Output()
	require.NoError(t, err)
	edges := regexp.MustCompile(`(?m)^example.com/urlshort/(\S+) example.com/urlshort/(\S+)$`).FindAllStringSubmatch(string(out), -1)
	require.NotEmpty(t, edges)
	for _, edge := range edges {
		from, to := edge[1], edge[2]
		if strings.HasPrefix(from, "internal/testkit") {
			continue
		}
		assert.LessOrEqual(t, layerOf(from), layerOf(to), edge[0])
		assert.Less(t, layerOf(from), len(layers)-1, edge[0])
		if strings.HasPrefix(to, "internal/storage") {
			assert.Regexp(t, `^internal/(app|storage)`, from, edge[0])
		}
	}
}
