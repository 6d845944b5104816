package e2e

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	// plainHost reaches the server under test. Unlike localhost, a browser does
	// not count it as secure, and so withholds the clipboard and Sec-Fetch-Site.
	plainHost = "short.test"
	// A headless browser's own name would count as a bot's.
	personAgent = "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/140.0.0.0 Safari/537.36"
)

// A browser is one tab of Chromium, in Tokyo. Any error or warning in its
// console fails the test, and it can reach nothing but loopback.
type browser struct {
	t   *testing.T
	ctx context.Context

	expected []string // the console's complaints about pages that were meant to be refused
	excused  []string // those that may come any number of times
}

func startBrowser(t *testing.T, server *process) *browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(needProgram(t, "chromium", "chromium-browser", "google-chrome")),
		chromedp.DisableGPU, chromedp.WindowSize(1200, 900), chromedp.UserAgent(personAgent), chromedp.StartTimeout(patience),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", fmt.Sprintf("MAP %s %s, MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1", plainHost, server.Addr)),
	)
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	b := &browser{t: t, ctx: ctx}

	var complaints []string
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for m, err := range messages {
			if err != nil {
				return
			}
			if m.IsException() || m.Type == "error" || m.Type == "warning" {
				complaints = append(complaints, m.Text+" at "+m.URL)
			}
		}
	}()
	t.Cleanup(func() {
		stop()
		stopAllocator()
		<-read
		for _, text := range b.expected {
			if i := slices.IndexFunc(complaints, func(c string) bool { return strings.Contains(c, text) }); i >= 0 {
				complaints = slices.Delete(complaints, i, i+1)
			}
		}
		for _, text := range b.excused {
			complaints = slices.DeleteFunc(complaints, func(c string) bool { return strings.Contains(c, text) })
		}
		assert.Empty(t, complaints, "the console")
	})
	call(b, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Tokyo"})
	call(b, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	return b
}

func run[T any](b *browser, action chromedp.Action[T]) T {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	result, err := chromedp.Run(ctx, action)
	require.NoError(b.t, err)
	return result
}

func call[P, R any](b *browser, command cdp.Command[P, R], params P) {
	b.t.Helper()
	_, err := chromedp.Call(b.ctx, command, params)
	require.NoError(b.t, err)
}

func evaluate[T any](b *browser, script string) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](script, chromedp.EvalAwaitPromise))
}

// load does something that leads to a page, and checks that page's status.
func (b *browser) load(status int, action chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if status >= 400 {
		b.expected = append(b.expected, fmt.Sprintf("responded with a status of %d", status))
	}
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	response, err := chromedp.RunResponse(ctx, action)
	require.NoError(b.t, err)
	require.EqualValues(b.t, status, response.Status, response.URL)
	b.settle()
}

// settle waits out the moment in which a page that follows a change takes no click.
func (b *browser) settle() {
	b.t.Helper()
	b.until(`!document.querySelector("main")?.getAnimations().length`)
}

// until waits for a script to give true. The page may be replaced meanwhile.
func (b *browser) until(script string) {
	b.t.Helper()
	require.Eventually(b.t, func() bool {
		done, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](script))
		return err == nil && done
	}, patience, 20*time.Millisecond, script)
}

func (b *browser) open(status int, url string) {
	b.t.Helper()
	b.load(status, chromedp.Navigate(url))
}

// follow clicks a link or a button that leads to a page.
func (b *browser) follow(selector string) {
	b.t.Helper()
	b.load(200, chromedp.Click(chromedp.CSS(selector)))
}

func (b *browser) click(selector string) {
	b.t.Helper()
	run(b, chromedp.Click(chromedp.CSS(selector)))
}

// keysAt types without a click, once the page has put the focus on selector:
// autofocus may come a frame after the page has loaded.
func keysAt(selector, keys string) chromedp.Action[chromedp.Void] {
	return chromedp.Steps(chromedp.WaitVisible(chromedp.CSS(selector+":focus")), chromedp.KeyEvent(keys))
}

// fill types over what a field holds.
func (b *browser) fill(selector, text string) {
	b.t.Helper()
	evaluate[chromedp.Void](b, fmt.Sprintf("document.querySelector(%q).select()", selector))
	run(b, chromedp.SendKeys(chromedp.CSS(selector), text))
}

// clipboard pastes into a field, and returns what arrived.
func (b *browser) clipboard(selector string) string {
	b.t.Helper()
	run(b, chromedp.Focus(chromedp.CSS(selector)))
	call(b, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: input.DispatchKeyEventTypeRawKeyDown, Commands: []string{"paste"}})
	return b.value(selector)
}

func (b *browser) value(selector string) string {
	b.t.Helper()
	return run(b, chromedp.Value(chromedp.CSS(selector)))
}

// see waits until the first element that matches shows text.
func (b *browser) see(selector, text string) {
	b.t.Helper()
	script := fmt.Sprintf(`(e => e?.checkVisibility() ? (e.innerText ?? e.textContent) : "")(document.querySelector(%q))`, selector)
	shown := evaluate[string](b, script)
	for deadline := time.Now().Add(patience); !strings.Contains(shown, text) && time.Now().Before(deadline); shown = evaluate[string](b, script) {
		time.Sleep(50 * time.Millisecond)
	}
	require.Contains(b.t, shown, text, selector)
}
