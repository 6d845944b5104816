package e2e

import (
	"net/http"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"
)

func TestBrowserChangesManyLinks(t *testing.T) {
	p := startServer(t)
	importLinks(t, p, 300)
	b := startBrowser(t, p)
	b.open(200, p.URL+"/-/links")
	b.load(200, chromedp.SendKeys(chromedp.CSS("#q"), "odd page/1"+kb.Enter))
	b.see(".row", "l199")
	b.follow(`[rel="next"]`)
	b.follow(`[rel="prev"]`)
	b.see(".row", "l199")
	b.load(200, chromedp.SetValue(chromedp.CSS("#status"), "active"))
	assert.Equal(t, "?search=odd+page%2F1&status=active", evaluate[string](b, "location.search"))

	b.click("#pick-all")
	b.see("#picked", "All that match, on every page")
	b.scrollTo(rowOf("l197"))
	b.click(rowOf("l197") + ".pick")
	b.see("#picked", "49 selected")
	b.click(`#bulk [type="reset"]`)

	// Two rows: the ticks outlast Cancel and Back, and tags are suggested.
	b.click(rowOf("l151") + ".pick")
	b.click(rowOf("l149") + ".pick")
	at := b.middle(rowOf("l149"))
	b.follow(`#bulk [value="delete"]`)
	b.see("h1", "Delete 2 links?")
	b.follow("#cancel")
	b.see("#picked", "2 selected")
	b.follow(`#bulk [value="disable"]`)
	b.back("#bulk")
	b.see("#picked", "2 selected")
	b.follow(`#bulk [value="tag"]`)
	run(b, keysAt("#addTags", "two, EV"))
	b.until(`[...document.querySelector("#addTags").list.options].map(o => o.value).join("|") === "two, even"`)
	b.fill("#addTags", "two")
	b.clickTwice("#confirm-bulk .primary", "#done")
	b.see("#done", "Changed the tags of 2 links")
	b.see(rowOf("l149"), "two")
	assert.InDelta(t, at[1], b.middle(rowOf("l149"))[1], 2)
	b.back("#bulk") // the confirmation is gone, and leads to the list that it was for
	assert.Equal(t, "odd page/1", b.value("#q"))

	b.follow(`a[href$="/-/tags"]`)
	b.follow(`[aria-label="Rename two"]`)
	b.load(200, keysAt("#name", "pair"+kb.Enter))
	b.see("#tags", "pair")
	assert.Contains(t, send(t, http.MethodGet, p.URL+"/api/v1/tags", "").Body, `{"name":"pair","links":2}`)

	// All that match, on every page, and without JavaScript.
	call(b, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	b.open(200, p.URL+"/-/links?tag=even")
	b.click("#pick-all")
	b.follow(`#bulk [value="delete"]`)
	b.see("h1", "Delete 150 links?")
	b.follow("#confirm-bulk .danger")
	b.see("#done", "Deleted 150 links")
	assert.Contains(t, send(t, http.MethodGet, p.URL+"/api/v1/tags", "").Body, `{"name":"all","links":150}`)
}
