package main

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

func TestParsePlatforms(t *testing.T) {
	got, err := parsePlatforms("windows/arm64,linux/amd64,windows/arm64")
	if want := []platform{{"linux", "amd64"}, {"windows", "arm64"}}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
	for _, list := range []string{"", "linux", "linux/amd64,", "plan9/amd64"} {
		if _, err := parsePlatforms(list); err == nil || !strings.Contains(err.Error(), allPlatforms) {
			t.Errorf("%q: got %v; want the list of platforms", list, err)
		}
	}
}

func TestManualMustBeWhole(t *testing.T) {
	_, err := readManual(fstest.MapFS{"LICENSE": {}, "README.md": {}, "docs/usage.md": {}})
	if err == nil || !strings.Contains(err.Error(), "docs/grsc.1") {
		t.Errorf("got %v; want the missing page named", err)
	}
}

func TestWindowsGetsAZip(t *testing.T) {
	files := []file{{"grsc.exe", 0o755, []byte("MZ")}, {"docs/usage.md", 0o644, []byte("# Usage\n")}}
	name, data, err := platform{"windows", "arm64"}.archive("v1.2.3", files)
	if err != nil || name != "grsc_v1.2.3_windows_arm64.zip" {
		t.Fatalf("got %q, %v", name, err)
	}
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	for i, f := range files {
		got, err := fs.ReadFile(archive, "grsc_v1.2.3_windows_arm64/"+f.name)
		if err != nil || !bytes.Equal(got, f.data) {
			t.Fatalf("%s: got %q, %v", f.name, got, err)
		}
		if member := archive.File[i]; member.Mode() != f.mode || !member.Modified.Equal(epoch()) {
			t.Errorf("%s has mode %v and time %v", f.name, member.Mode(), member.Modified)
		}
	}
}
