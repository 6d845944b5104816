package web

import (
	"bytes"
	"cmp"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"mime"
	"net/http"
	"strings"

	goqr "github.com/piglig/go-qr"

	"example.com/urlshort/internal/server"
	"example.com/urlshort/shortener"
)

const (
	quietZone = 4 // modules of white on each side, as the standard asks

	// In pixels. The largest prints 17 cm wide at 300 dpi, and takes 4 MiB to draw.
	minQRSize, defaultQRSize, maxQRSize = 64, 512, 2048
)

// A qr is a QR code. It is drawn here, and not by the library, so that a
// picture has exactly the size asked for, and a PNG one bit a pixel.
type qr struct{ code *goqr.QrCode }

func newQR(text string) (qr, error) {
	code, err := goqr.EncodeText(text, goqr.Medium) // survives a crease, and stays coarse enough to print small
	if err != nil {
		return qr{}, shortener.Errorf(shortener.InvalidField, "", "The short URL is too long for a QR code.")
	}
	return qr{code}, nil
}

// side is the width in modules, quiet zone included.
func (q qr) side() int { return q.code.Size() + 2*quietZone }

// svg draws each run of dark modules as one rectangle of a single path, which leaves no seams.
func (q qr) svg(size int) []byte {
	var out bytes.Buffer
	fmt.Fprintf(&out, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="%[1]d" viewBox="0 0 %[2]d %[2]d" shape-rendering="crispEdges">`+
		`<rect width="%[2]d" height="%[2]d" fill="#fff"/><path d="`, size, q.side())
	for y := range q.code.Size() {
		for x := 0; x < q.code.Size(); x++ {
			start := x
			for x < q.code.Size() && q.code.Module(x, y) {
				x++
			}
			if x > start {
				fmt.Fprintf(&out, "M%d %dh%[3]dv1h-%[3]dz", start+quietZone, y+quietZone, x-start)
			}
		}
	}
	out.WriteString(`"/></svg>` + "\n")
	return out.Bytes()
}

// png gives every module the same whole number of pixels, and what is left over to the margin.
func (q qr) png(size int) ([]byte, error) {
	scale := size / q.side()
	if scale == 0 {
		return nil, shortener.Errorf(shortener.InvalidField, "size", "size must be at least %d for this link.", q.side())
	}
	img := image.NewPaletted(image.Rect(0, 0, size, size), color.Palette{color.White, color.Black})
	width := scale * q.code.Size()
	margin := (size - width) / 2
	for y := range width {
		for x := range width {
			if q.code.Module(x/scale, y/scale) {
				img.SetColorIndex(margin+x, margin+y, 1)
			}
		}
	}
	var out bytes.Buffer
	err := png.Encode(&out, img)
	return out.Bytes(), err
}

// serveQR answers with a picture to show, and downloadQR with a file to save.
func serveQR(w http.ResponseWriter, r *server.Request) error    { return writeQR(w, r, "inline") }
func downloadQR(w http.ResponseWriter, r *server.Request) error { return writeQR(w, r, "attachment") }

func writeQR(w http.ResponseWriter, r *server.Request, disposition string) error {
	link, err := r.OwnLink(r.Code())
	if err != nil {
		return err
	}
	size, err := r.IntParam("size", defaultQRSize, minQRSize, maxQRSize)
	if err != nil {
		return err
	}
	code, err := newQR(r.ShortURL(link.Code))
	if err != nil {
		return err
	}

	var body []byte
	var kind string
	format := cmp.Or(strings.ToLower(r.URL.Query().Get("format")), "svg")
	switch format {
	case "svg":
		kind, body = "image/svg+xml", code.svg(size)
	case "png":
		kind = "image/png"
		if body, err = code.png(size); err != nil {
			return err
		}
	default:
		return shortener.Errorf(shortener.InvalidField, "format", "format must be svg or png.")
	}
	w.Header().Set("Content-Type", kind)
	w.Header().Set("Content-Disposition", mime.FormatMediaType(disposition, map[string]string{"filename": link.Code + "." + format}))
	_, err = w.Write(body)
	return err
}

// A picture is a link's QR code in a page: the addresses of its two files.
type picture struct {
	Code     string
	SVG, PNG template.URL
	Fetched  bool // the PNG is asked of the server
}

// picture puts the SVG into the page itself. The PNG goes there only for a
// stranger, who could not ask for it afterwards.
func (s *Site) picture(r *server.Request, link shortener.Link) (picture, error) {
	code, err := newQR(r.ShortURL(link.Code))
	if err != nil {
		return picture{}, err
	}
	p := picture{Code: link.Code, SVG: template.URL(dataURL("image/svg+xml", code.svg(defaultQRSize)))}
	if p.Fetched = r.Caller.Known; p.Fetched {
		p.PNG = template.URL(s.base + linkAddress(link.Code, "qr", "format", "png", "size", "1024"))
		return p, nil
	}
	file, err := code.png(defaultQRSize)
	p.PNG = template.URL(dataURL("image/png", file))
	return p, err
}
