package batch

import (
	"fmt"
	"os"
)

// A scratch is a temporary file, made on first use. The zero value is empty.
type scratch struct {
	file   *os.File
	size   int64
	linked bool // Windows cannot remove an open file
}

func (s *scratch) open() (err error) {
	if s.file != nil {
		return nil
	}
	if s.file, err = os.CreateTemp("", "grsc-"); err == nil {
		s.linked = os.Remove(s.file.Name()) != nil
	}
	return err
}

// Write appends all of p or nothing.
func (s *scratch) Write(p []byte) (int, error) {
	err := s.open()
	if err == nil {
		_, err = s.file.WriteAt(p, s.size)
	}
	if err != nil {
		return 0, fmt.Errorf("a temporary file could not be written: %w", err)
	}
	s.size += int64(len(p))
	return len(p), nil
}

// close discards the file, and leaves s empty.
func (s *scratch) close() {
	if s.file != nil {
		s.file.Close()
	}
	if s.linked {
		os.Remove(s.file.Name())
	}
	*s = scratch{}
}
