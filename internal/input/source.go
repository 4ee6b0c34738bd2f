package input

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/aldrinleal/garrascript/internal/confine"
	"github.com/aldrinleal/garrascript/internal/status"
	"github.com/aldrinleal/garrascript/script"
)

// MaxRun bounds the stdin and files of one run, together.
const MaxRun = 64 << 20

// A Source gives one run its stdin and files.
type Source struct {
	Stdin       io.Reader
	BeforeStdin func() // may be nil
	// Confined is for paths that the user did not choose: they must lie under
	// the working directory, and be no dotfiles.
	Confined bool

	stdin     []byte
	stdinRead bool
	used      int
}

// Text returns all of stdin, which must be text.
func (s *Source) Text() (string, error) {
	data, err := s.readStdin()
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
func (s *Source) File(path string) (script.File, error) {
	name, read := path, func() ([]byte, error) { return s.readFile(path) }
	if path == "-" {
		name, read = "stdin", s.readStdin
	}
	data, err := read()
	if err != nil {
		return script.File{}, err
	}
	f := script.File{Name: filepath.Base(name), MediaType: mediaType(data)}
	if f.MediaType != "" {
		f.Data = data
	} else if f.Text, err = asText(name, data); err != nil {
		return f, status.Of(err).WithHint("a file must be UTF-8 text, a PNG, JPEG, GIF or WebP image, a PDF or audio; iconv converts other text")
	}
	return f, nil
}

func (s *Source) readStdin() (data []byte, err error) {
	if !s.stdinRead {
		if s.BeforeStdin != nil {
			s.BeforeStdin()
		}
		s.stdin, err = s.read("stdin", s.Stdin)
		s.stdinRead = err == nil
	}
	return s.stdin, err
}

func (s *Source) readFile(path string) ([]byte, error) {
	open := os.Open
	if s.Confined {
		open = openConfined
	}
	f, err := open(path)
	if err != nil && s.Confined {
		return nil, status.BadInput.Errorf("%w", err)
	} else if err != nil {
		return nil, unreadable(path, err)
	}
	defer f.Close()
	return s.read(path, f)
}

func openConfined(path string) (*os.File, error) {
	dir, err := WorkingDir()
	if err != nil {
		return nil, err
	}
	return confine.Open(dir, path)
}

// WorkingDir returns the working directory, with no symbolic link in its path.
func WorkingDir() (string, error) {
	dir, err := os.Getwd()
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return "", status.BadInput.Errorf("the working directory cannot be told: %w", err)
	}
	return dir, nil
}

func (s *Source) read(name string, r io.Reader) ([]byte, error) {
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
