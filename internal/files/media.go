package files

import (
	"net/http"
	"strings"
)

// mediaType tells by its bytes a file that can be attached. Any other has none.
func mediaType(data []byte) string {
	kind := signature(data)
	if kind != "" && kind != "application/pdf" && isText(view(data)) {
		return "" // such as notes that start with "ID3"
	}
	return kind
}

func signature(data []byte) string {
	head := string(data[:min(len(data), 16)])
	switch kind := http.DetectContentType(data); {
	case kind == "application/pdf", kind == "image/png", kind == "image/jpeg", kind == "image/gif", kind == "image/webp", kind == "audio/mpeg", kind == "audio/aiff":
		return kind
	case kind == "audio/wave":
		return "audio/wav"
	case kind == "application/ogg":
		return "audio/ogg"
	case strings.HasPrefix(head, "fLaC"):
		return "audio/flac"
	case strings.Index(head, "ftypM4A") == 4:
		return "audio/mp4"
	case len(head) > 1 && head[0] == 0xFF && head[1]&0xE6 == 0xE2: // an MP3 frame with no tag before it
		return "audio/mpeg"
	case len(head) > 1 && head[0] == 0xFF && head[1]&0xF6 == 0xF0:
		return "audio/aac"
	}
	return ""
}
