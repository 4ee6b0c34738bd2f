package script

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"strings"
	"unicode"
)

const (
	dataScheme    = "data:"
	unnamedUpload = "upload"
	maxUploadName = 255
)

// isDataURL tells a data: URL from a path, such as data:2027.csv.
func isDataURL(word string) bool {
	word = strings.TrimSpace(word)
	return len(word) > len(dataScheme) && strings.EqualFold(word[:len(dataScheme)], dataScheme) && strings.ContainsAny(word, ",;")
}

// readDataURL returns the contents of a data: URL, and a name for them, which the
// URL may give as a parameter. It ignores the media type, since a file is told by
// its bytes. An error completes a sentence about the URL.
func readDataURL(url string) (name string, contents []byte, err error) {
	head, body, found := strings.Cut(strings.TrimLeftFunc(url, unicode.IsSpace)[len(dataScheme):], ",")
	if !found {
		return "", nil, errors.New("has no comma before its contents")
	}
	name, isBase64 := unnamedUpload, false
	for parameter := range strings.SplitSeq(head, ";") {
		key, value, _ := strings.Cut(parameter, "=")
		switch strings.ToLower(strings.TrimSpace(key)) {
		case "base64":
			isBase64 = true
		case "name", "filename":
			name = uploadName(string(unescapePercents(value)))
		}
	}
	contents = unescapePercents(body)
	if !isBase64 {
		return name, contents, nil
	}
	contents, err = decodeBase64(contents)
	if err != nil {
		return "", nil, errors.New("is not valid base64")
	}
	return name, contents, nil
}

// uploadName returns the last element of a path, if that can stand in a prompt.
func uploadName(path string) string {
	name := strings.Trim(path[strings.LastIndexAny(path, `/\`)+1:], `" `)
	if name == "" || len(name) > maxUploadName || shownName(name) != name {
		return unnamedUpload
	}
	return name
}

// unescapePercents leaves a percent sign that starts no escape, as browsers do.
func unescapePercents(text string) []byte {
	data := make([]byte, 0, len(text))
	for {
		before, after, found := strings.Cut(text, "%")
		data = append(data, before...)
		if !found {
			return data
		}
		var escaped [1]byte
		if n, _ := hex.Decode(escaped[:], []byte(after[:min(len(after), 2)])); n == 1 {
			data, text = append(data, escaped[0]), after[2:]
		} else {
			data, text = append(data, '%'), after
		}
	}
}

// decodeBase64 takes either alphabet, with or without padding and white space. It
// overwrites text.
func decodeBase64(text []byte) ([]byte, error) {
	plain := text[:0]
	for _, c := range text {
		switch c {
		case ' ', '\t', '\n', '\r':
		case '-':
			plain = append(plain, '+')
		case '_':
			plain = append(plain, '/')
		default:
			plain = append(plain, c)
		}
	}
	return base64.RawStdEncoding.AppendDecode(nil, bytes.TrimRight(plain, "="))
}
