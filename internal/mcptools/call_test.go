package mcptools

import (
	"testing"

	"github.com/aldrinleal/garrascript/mcp"
)

func TestDataIsToldByItsBytes(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"
	for _, tt := range []struct{ label, data, text, image string }{
		{"image/jpeg", png, "[an image, attached below]", "image/png"},
		{"", png, "[an image, attached below]", "image/png"},
		{"image/png", "Not found", "Not found", ""},
		{"application/json", "\uFEFF{}", "{}", ""},
		{"image/jpeg", "\x00\x00\x00\x18ftypheic", "[12 bytes of image/heic, left out]", ""},
		{"text/plain", "\n%PDF-1.4\n", "[10 bytes of application/pdf, left out]", ""},
		{"text/plain", "\xff\xfeh\x00", "[4 bytes of UTF-16 text, left out]", ""},
		{"text/csv", "caf\xe9", "[4 bytes of text that is not UTF-8, left out]", ""},
		{"image/png", "\x00\x01\x02", "[3 bytes of binary data labelled image/png, left out]", ""},
	} {
		got := convert(&mcp.Result{Content: []mcp.Content{{Type: "resource", MIMEType: tt.label, Data: []byte(tt.data)}}})
		image := ""
		for _, a := range got.Media {
			image += a.MediaType
		}
		if got.Text != tt.text || image != tt.image {
			t.Errorf("%q as %s: got %q with %q; want %q with %q", tt.data, tt.label, got.Text, image, tt.text, tt.image)
		}
	}
}
