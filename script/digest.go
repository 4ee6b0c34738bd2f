package script

import (
	"crypto/sha256"
	"fmt"
)

// Digest returns a hash of the script's text, which changes with any edit.
func (s *Script) Digest() string { return fmt.Sprintf("%x", sha256.Sum256([]byte(s.src.text))) }
