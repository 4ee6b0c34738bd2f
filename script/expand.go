package script

import (
	"os"
	"path/filepath"
	"strings"
)

// Expand replaces each folder among paths, unless it is a skill's, by the
// scripts, templates and skill folders directly in it. Every error is an [*Error].
func Expand(paths []string) ([]string, error) {
	var scripts []string
	for _, path := range paths {
		entries, err := os.ReadDir(path)
		if err != nil || isSkillFolder(path) {
			scripts = append(scripts, path) // Load knows what is wrong with it, if anything
			continue
		}
		before := len(scripts)
		for _, entry := range entries {
			inner := filepath.Join(path, entry.Name())
			if !strings.HasPrefix(entry.Name(), ".") && (hasExtension(inner, ".grsc") || hasExtension(inner, llmExtension) || isSkillFolder(inner)) {
				scripts = append(scripts, inner)
			}
		}
		if len(scripts) == before {
			return nil, &Error{File: path, Msg: "is a folder with no script or skill"}
		}
	}
	return scripts, nil
}

func isSkillFolder(path string) bool {
	_, err := findSkill(path)
	return err == nil
}

func hasExtension(path, ext string) bool { return strings.EqualFold(filepath.Ext(path), ext) }
