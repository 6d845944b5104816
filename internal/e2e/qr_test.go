package e2e

import (
	"bytes"
	"fmt"
	"image/png"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"
	"testing"

	"github.com/makiuchi-d/gozxing"
	"github.com/makiuchi-d/gozxing/qrcode"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// decodeQR reads a PNG with a library that shares no code with our encoder.
func decodeQR(t *testing.T, file []byte) string {
	t.Helper()
	img, err := png.Decode(bytes.NewReader(file))
	require.NoError(t, err)
	bitmap, err := gozxing.NewBinaryBitmapFromImage(img)
	require.NoError(t, err)
	// Its search for a code in a photograph now and then takes data for a corner mark.
	upright := map[gozxing.DecodeHintType]any{gozxing.DecodeHintType_PURE_BARCODE: true}
	result, err := qrcode.NewQRCodeReader().Decode(bitmap, upright)
	require.NoError(t, err)
	return result.GetText()
}

// The SVG is decoded by the browser's tests, from a screenshot.
func TestQRCodeHoldsTheShortURL(t *testing.T) {
	keys := filepath.Join(t.TempDir(), "keys")
	auth := []string{"Authorization", "Bearer " + addKey(t, keys, "alice")}
	api := startServer(t, "-base-url", "https://example.com/go", "-keys", keys).URL + "/api/v1/urls"
	for _, alias := range []string{"handbook", "çay", strings.Repeat("🍵", 64)} {
		link := viewIn(t, send(t, http.MethodPost, api, fmt.Sprintf(`{"longUrl":"https://example.org/","alias":%q}`, alias), auth...))
		for _, size := range []string{"", "333", "2048"} {
			picture := send(t, http.MethodGet, api+"/"+url.PathEscape(alias)+"/qr?format=png&size="+size, "", auth...)
			assert.Equal(t, "image/png", picture.Header.Get("Content-Type"))
			assert.Equal(t, link.ShortURL, decodeQR(t, []byte(picture.Body)), "size %s", size)
		}
	}
}
