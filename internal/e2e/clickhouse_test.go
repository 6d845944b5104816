package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// startClickHouse returns the address of an empty server, and a function that asks it.
func startClickHouse(t *testing.T) (addr string, ask func(query string) string) {
	program, dir := needProgram(t, "clickhouse-server"), t.TempDir()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, free.Close())
	config := filepath.Join(dir, "config.xml")
	require.NoError(t, os.WriteFile(config, fmt.Appendf(nil, `<yandex>
		<listen_host>127.0.0.1</listen_host><http_port>%d</http_port><path>%s/</path><mark_cache_size>5368709120</mark_cache_size>
		<logger><console>1</console><level>error</level></logger><users_config>config.xml</users_config>
		<profiles><default/></profiles><quotas><default/></quotas>
		<users><default><password/><networks><ip>127.0.0.1</ip></networks><profile>default</profile><quota>default</quota></default></users>
	</yandex>`, free.Addr().(*net.TCPAddr).Port, dir), 0o600))
	cmd := exec.Command(program, "--config-file", config)
	cmd.Dir, cmd.Stderr = dir, t.Output()
	require.NoError(t, cmd.Start())
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})

	ask = func(query string) string {
		resp, err := http.Post("http://"+free.Addr().String(), "text/plain", strings.NewReader(query))
		if err != nil {
			return err.Error()
		}
		defer resp.Body.Close()
		answer, _ := io.ReadAll(resp.Body)
		return string(answer)
	}
	require.Eventually(t, func() bool { return ask("SELECT 1") == "1\n" }, patience, 50*time.Millisecond)
	return free.Addr().String(), ask
}

func TestClicksReachClickHouseAsTheManualSays(t *testing.T) {
	manual, err := os.ReadFile("../../docs/events.md")
	require.NoError(t, err)
	quote := func(pattern string) string { return string(regexp.MustCompile(pattern).FindSubmatch(manual)[1]) }
	addr, ask := startClickHouse(t)
	require.Empty(t, ask(quote("(?s)```sql\n(.*?)```")))
	server := startServer(t, "-click-stream", strings.Replace(quote(`-click-stream '(.*)'`), "127.0.0.1:8123", addr, 1))

	for code, agents := range map[string][]string{"a": {personAgent, personAgent, "curl/8"}, "é": {personAgent}} {
		send(t, http.MethodPost, server.URL+"/api/v1/urls", `{"url":"https://example.com/","alias":"`+code+`"}`)
		for _, agent := range agents {
			send(t, http.MethodGet, server.URL+"/"+code, "", "User-Agent", agent)
		}
	}
	assert.EventuallyWithT(t, func(t *assert.CollectT) {
		assert.Equal(t, "a\t3\t1\né\t1\t0\n", ask("SELECT code, count(), sum(bot) FROM clicks FINAL WHERE at > now() - 600 GROUP BY code ORDER BY code"))
	}, patience, 100*time.Millisecond)
}
