package files

import (
	"io"
	"path/filepath"

	"github.com/aldrinleal/garrascript/internal/status"
)

// MaxRun bounds the stdin and files of one run, together.
const MaxRun = 64 << 20

// A Source gives one run its stdin and files.
type Source struct {
	// Stdin is called once stdin is needed, and returns nil if there is none.
	Stdin func() io.Reader
	Open  func(path string) (io.ReadCloser, error)

	read map[string][]byte // by path; "-" is stdin
	used int
}

// Contents returns what has been read, by path; "-" is stdin.
func (s *Source) Contents() map[string][]byte { return s.read }

// Text returns all of stdin, which must be text.
func (s *Source) Text() (string, error) {
	data, err := s.bytes("-")
	if err != nil {
		return "", err
	}
	if kind := mediaType(data); kind != "" {
		return "", status.BadInput.Errorf("stdin is not text but %s", kind).
			WithHint("a script takes such a file with {{file.x}}, for which - is stdin")
	}
	return asText("stdin", data)
}

// File reads the file at path, or stdin for "-".
func (s *Source) File(path string) (File, error) {
	name := path
	if path == "-" {
		name = "stdin"
	}
	data, err := s.bytes(path)
	if err != nil {
		return File{}, err
	}
	f := File{Name: filepath.Base(name), MediaType: mediaType(data)}
	if f.MediaType != "" {
		f.Data = data
		return f, nil
	}
	f.Text, err = asText(name, data)
	if err != nil {
		return f, status.Of(err).WithHint("a file must be UTF-8 text, a PNG, JPEG, GIF or WebP image, a PDF or audio; iconv converts other text")
	}
	return f, nil
}

// bytes reads each input once, as a pipe gives its contents only once.
func (s *Source) bytes(path string) (data []byte, err error) {
	if data, ok := s.read[path]; ok {
		return data, nil
	}
	if path == "-" {
		stdin := s.Stdin()
		if stdin == nil {
			return nil, nil
		}
		data, err = s.take("stdin", stdin)
	} else {
		data, err = s.readFile(path)
	}
	if err != nil {
		return nil, err
	}
	if s.read == nil {
		s.read = make(map[string][]byte)
	}
	s.read[path] = data
	return data, nil
}

func (s *Source) readFile(path string) ([]byte, error) {
	f, err := s.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return s.take(path, f)
}

func (s *Source) take(name string, r io.Reader) ([]byte, error) {
	data, err := readAll(r, MaxRun-s.used)
	switch {
	case err == errTooLarge && s.used > 0:
		return nil, status.BadInput.Errorf("with %s the input is larger than %d MiB, the limit", name, MaxRun>>20)
	case err != nil:
		return nil, explain(name, err, MaxRun)
	}
	s.used += len(data)
	return data, nil
}

// A File is text, or else data of a media type.
type File struct {
	Name      string
	Text      string
	MediaType string
	Data      []byte
}
