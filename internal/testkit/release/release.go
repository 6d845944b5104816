// Package release builds the last release from git history, so that tests can hold
// today's code to its two promises: what it offered still works, and what it stored
// still opens.
package release

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Commit is the release.
const Commit = "353dcc0"

// Source returns a directory with the release's files. Without that commit, as in a
// shallow clone, the test is skipped, or fails if CI is "true".
func Source(t testing.TB) string {
	t.Helper()
	if err := exec.Command("git", "cat-file", "-e", Commit).Run(); err != nil && os.Getenv("CI") != "true" {
		t.Skipf("git does not have the release, %s: %v", Commit, err)
	}
	root := strings.TrimSpace(Run(t, ".", "git", "rev-parse", "--show-toplevel"))
	dir, archive := t.TempDir(), filepath.Join(t.TempDir(), "release.tar")
	Run(t, root, "git", "archive", "-o", archive, Commit)
	Run(t, dir, "tar", "-xf", archive)
	return dir
}

// Build returns the release's program from a module's directory: "." or "cluster".
func Build(t testing.TB, module string) string {
	t.Helper()
	program := filepath.Join(t.TempDir(), "released")
	Run(t, filepath.Join(Source(t), module), "go", "build", "-buildvcs=false", "-o", program, ".")
	return program
}

// Run returns what a program prints in dir, and fails the test if the program fails.
func Run(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	out, err := cmd.Output()
	require.NoError(t, err, "%s %v\n%s%s", program, args, out, &stderr)
	return string(out)
}

var flagInHelp = regexp.MustCompile(`(?m)(?:^  |^(?i:usage: |  )urlshort \w+ )(-[a-z-]+)`)

// Flags returns the flags that a command's help lists.
func Flags(t testing.TB, cmd *exec.Cmd) (flags []string) {
	t.Helper()
	help, _ := cmd.CombinedOutput() // whether asking for help is a success is not the point
	for _, match := range flagInHelp.FindAllSubmatch(help, -1) {
		flags = append(flags, string(match[1]))
	}
	require.NotEmpty(t, flags, "%v\n%s", cmd.Args, help)
	return flags
}
