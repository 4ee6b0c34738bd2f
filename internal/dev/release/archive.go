package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"time"
)

// A file is a member of an archive. It has no time or owner, so that the
// archive depends on neither.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// epoch is the time of every member: the earliest that zip can hold.
func epoch() time.Time { return time.Date(1980, time.January, 1, 0, 0, 0, 0, time.UTC) }

// readManual returns the files that go beside the binary.
func readManual(repo fs.FS) ([]file, error) {
	names := []string{"LICENSE", "README.md", "docs/grsc.1"}
	for _, pattern := range []string{"docs/*.md", "docs/dev/*.md"} {
		pages, err := fs.Glob(repo, pattern)
		if err != nil {
			return nil, err
		}
		names = append(names, pages...)
	}
	var files []file
	for _, name := range names {
		data, err := fs.ReadFile(repo, name)
		if err != nil {
			return nil, err
		}
		files = append(files, file{name, 0o644, data})
	}
	return files, nil
}

// archive packs files, inside one folder, in the platform's usual format.
func (p platform) archive(version string, files []file) (name string, data []byte, err error) {
	extension, write := ".tar.gz", writeTarGz
	if p.os == "windows" {
		extension, write = ".zip", writeZip
	}
	folder := fmt.Sprintf("grsc_%s_%s_%s", version, p.os, p.arch)
	var buf bytes.Buffer
	err = write(&buf, folder, files)
	return folder + extension, buf.Bytes(), err
}

func writeTarGz(w io.Writer, folder string, files []file) error {
	compressed := gzip.NewWriter(w)
	archive := tar.NewWriter(compressed)
	for _, f := range files {
		header := &tar.Header{Name: folder + "/" + f.name, Mode: int64(f.mode), Size: int64(len(f.data)), ModTime: epoch()}
		if err := archive.WriteHeader(header); err != nil {
			return err
		}
		if _, err := archive.Write(f.data); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), compressed.Close())
}

func writeZip(w io.Writer, folder string, files []file) error {
	archive := zip.NewWriter(w)
	for _, f := range files {
		header := &zip.FileHeader{Name: folder + "/" + f.name, Method: zip.Deflate, Modified: epoch()}
		header.SetMode(f.mode)
		member, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := member.Write(f.data); err != nil {
			return err
		}
	}
	return archive.Close()
}
