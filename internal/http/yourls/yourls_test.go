package yourls

import (
	"encoding/json"
	"encoding/xml"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAnyTextStaysText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		title := rapid.String().Draw(t, "title") + `</title><b a="&">]]>`
		ms := members{{"title", text(title)}}
		asJSON, asXML := httptest.NewRecorder(), httptest.NewRecorder()
		require.NoError(t, success("", ms...).write(asJSON, formatJSON))
		require.NoError(t, success("", ms...).write(asXML, formatXML))

		var got struct {
			Title string `json:"title" xml:"title"`
		}
		require.NoError(t, json.Unmarshal(asJSON.Body.Bytes(), &got))
		assert.Equal(t, title, got.Title)
		require.NoError(t, xml.Unmarshal(asXML.Body.Bytes(), &got))
		assert.Len(t, []rune(got.Title), len([]rune(title)), "what XML cannot hold is replaced")
		assert.Contains(t, got.Title, `</title><b a="&">]]>`)
	})
}

func TestTheLastPartOfANameCountsEvenAsAFile(t *testing.T) {
	const part = "--b\r\nContent-Disposition: form-data; name="
	form, err := parseMultipart([]byte(part+"url\r\n\r\nfirst\r\n"+part+"url\r\n\r\nlast\r\n"+part+"title; filename=t.txt\r\n\r\nTea\r\n--b--"), "b")
	require.NoError(t, err)
	assert.Equal(t, "title=Tea&url=last", form.Encode())
}
