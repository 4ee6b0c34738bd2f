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

	// Open, if set, opens files in the place of os.Open.
	Open func(path string) (io.ReadCloser, error)

	read map[string][]byte // by path; "-" is stdin
	used int
}

// Read returns what has been read, by path; "-" is stdin.
func (s *Source) Read() map[string][]byte { return s.read }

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
func (s *Source) File(path string) (script.File, error) {
	name := path
	if path == "-" {
		name = "stdin"
	}
	data, err := s.bytes(path)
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

// bytes reads each input once, as a pipe gives its contents only once.
func (s *Source) bytes(path string) (data []byte, err error) {
	if data, ok := s.read[path]; ok {
		return data, nil
	}
	if path != "-" {
		data, err = s.readFile(path)
	} else {
		if s.BeforeStdin != nil {
			s.BeforeStdin()
		}
		data, err = s.take("stdin", s.Stdin)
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
	var f io.ReadCloser
	var err error
	switch {
	case s.Open != nil:
		f, err = s.Open(path)
	case s.Confined:
		f, err = OpenConfined(".", path)
	default:
		f, err = os.Open(path)
	}
	if err != nil && s.Confined {
		return nil, status.BadInput.Errorf("%w", err)
	} else if err != nil {
		return nil, unreadable(path, err)
	}
	defer f.Close()
	return s.take(path, f)
}

// OpenConfined opens a file that lies under dir and is no dotfile.
func OpenConfined(dir, path string) (*os.File, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir)
	}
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
