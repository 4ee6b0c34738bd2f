package script

import (
	"io"
	"os"
	"path/filepath"
	"strings"
)

const skillFile = "SKILL.md"

// Load reads the script at path, which may be a folder that holds a SKILL.md.
// Every error is an [*Error].
func Load(path string) (*Script, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		if path, err = findSkill(path); err != nil {
			return nil, err
		}
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, fileError(path, err)
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxSize+1))
	if err != nil {
		return nil, fileError(path, err)
	}
	return Parse(path, string(data))
}

func findSkill(dir string) (string, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return "", fileError(dir, err)
	}
	for _, entry := range entries {
		if isSkillFile(entry.Name()) {
			return filepath.Join(dir, entry.Name()), nil
		}
	}
	return "", &Error{File: dir, Msg: "is a folder with no " + skillFile}
}

func isSkillFile(path string) bool { return strings.EqualFold(filepath.Base(path), skillFile) }

// Dir returns the absolute path of the folder where the script really lies.
func (s *Script) Dir() string {
	path := s.Path
	// The working directory may be known by a link too, past which .. leads elsewhere.
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = dir + string(filepath.Separator) + path
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		path = real
	}
	return filepath.Dir(path)
}

// Resolve returns where a path that the script names leads.
func (s *Script) Resolve(path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(s.Dir(), path)
}

// HasFolder reports whether the script is a SKILL.md, whose folder is part of
// it. A link of that name to some other file is not.
func (s *Script) HasFolder() bool {
	if !isSkillFile(s.Path) {
		return false
	}
	target, err := filepath.EvalSymlinks(s.Path)
	return err == nil && isSkillFile(target)
}
