package batch

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
)

const (
	answerA = `{"version":1,"line":1,"hash":"#a","input":"a","status":0}` + "\n"
	answerC = `{"hash":"#c","input":"c","line":3,"status":0,"version":1}` + "\n"
	failedB = `{"version":1,"line":2,"hash":"#old","input":"old","status":69,"error":"down"}` + "\n"
)

func tempFile(t testing.TB, text string) string {
	name := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(name, []byte(text), 0o640); err != nil {
		t.Fatal(err)
	}
	return name
}

func inputFile(t testing.TB, text string) *os.File {
	file, err := os.Open(tempFile(t, text))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { file.Close() })
	return file
}

func readFile(t testing.TB, name string) string {
	data, err := os.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestResume(t *testing.T) {
	const abc, all = "a\nb\nc\n", "1:a:0 2:b:0 3:c:0"
	for _, tt := range []struct {
		name, stored, input string
		code, runs          int
		want                string // the file's outline, or part of the refusal
	}{
		{"version 1", readFile(t, "testdata/version1.jsonl"), "a\nb\n\nno\ne\n", 1, 2, "1:a:0 2:b:0 4:no:1 5:e:0"},
		{"as saved", bom + strings.ReplaceAll(answerC+"\n"+answerA, "\n", "\r\n"), abc, 0, 1, all},
		{"corrected failure", answerA + failedB, abc, 0, 2, all},
		{"failure of a removed line", answerA + failedB, "a\n", 0, 0, "1:a:0 2:old:69"},
		{"zeros at the end", answerA + "\x00\x00", abc, 0, 2, all},
		{"changed", answerC, "a\nb\nx\n", 65, 0, "line 3, but from another"},
		{"shorter", answerC, "a\nb\n", 65, 0, "no longer has"},
		{"blank", answerC, "a\nb\n\nc\n", 65, 0, "now blank"},
		{"unfit", answerC, "a\nb\nunfit\n", 65, 0, "now fails"},
		{"huge number", strings.Replace(answerC, "3", "2000000000", 1), abc, 65, 0, "no longer has"},
		{"two answers", answerA + answerA, abc, 65, 0, ":2: a second answer"},
		{"damaged", answerA[:20] + "\n" + answerC, abc, 65, 0, ":1: not a result"},
		{"text", "notes", abc, 65, 0, ":1: not a result"},
		{"other JSON", `{"name":`, abc, 65, 0, ":1: not a result"},
		{"later", `{"version":2,"line":1,"hash":[]}`, abc, 65, 0, "needs a later grsc"},
	} {
		for _, kind := range []string{"pipe", "file"} {
			t.Run(tt.name+"/"+kind, func(t *testing.T) {
				r := newRig(tt.input, 2)
				r.Out = tempFile(t, tt.stored)
				if kind == "file" {
					r.Source = Lines(inputFile(t, tt.input))
				}
				code, message := r.run(t)
				if code != tt.code || int(r.runs.Load()) != tt.runs || r.stdout.Len() > 0 {
					t.Errorf("status %d (%s) after %d lines, stdout %q", code, message, r.runs.Load(), &r.stdout)
				}
				got := readFile(t, r.Out)
				if tt.code == 65 {
					if got != tt.stored || !strings.Contains(message, tt.want) {
						t.Errorf("got %q and\n%s", message, got)
					}
				} else if outline(t, got) != tt.want {
					t.Errorf("the file holds\n%s", got)
				}
			})
		}
	}
}

func TestHashWithProvider(t *testing.T) {
	for _, tt := range []struct {
		stored string
		code   int
	}{
		{"#a.here", 0},
		{"#a", 0},
		{"#a.there", 65},
		{"#a.", 65},
		{"#b.here", 65},
		{"#b", 65},
		{"#", 65},
		{"", 65},
	} {
		stored := strings.Replace(answerA, "#a", tt.stored, 1)
		r := newRig("a\n", 1)
		r.Out, r.suffix = tempFile(t, stored), ".here"
		code, message := r.run(t)
		if code != tt.code || r.runs.Load() != 0 || readFile(t, r.Out) != stored {
			t.Errorf("hash %q: status %d (%s) after %d lines, want %d", tt.stored, code, message, r.runs.Load(), tt.code)
		}
	}
}

func TestRowsThatRunAreRenderedOnce(t *testing.T) {
	r := newRig("a\nb\nc\n", 1)
	r.Out = tempFile(t, answerA+failedB)
	r.run(t)
	if r.runs.Load() != 2 || r.hashes.Load() != 1 {
		t.Errorf("%d lines ran and %d were only hashed, want 2 and 1", r.runs.Load(), r.hashes.Load())
	}
}

func TestResumeFromAnOpenPipe(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		input, typed := io.Pipe()
		r := newRig("", 2)
		r.Source, r.Out = Lines(input), tempFile(t, answerC)
		go func() {
			defer typed.Close()
			for i, want := range []int64{0, 0, 2, 3} {
				fmt.Fprintf(typed, "%c\n", 'a'+i)
				synctest.Wait()
				if got := r.runs.Load(); got != want {
					t.Errorf("after line %d, %d lines have run, want %d", i+1, got, want)
				}
			}
		}()
		r.run(t)
	})
}

func TestPipeTooLargeToCheckInAdvance(t *testing.T) {
	half := strings.Repeat("x", maxInput/2)
	r := newRig("", 1)
	r.Source.Rows = func(yield func(Row, error) bool) {
		for i, text := range []string{half, half, "changed"} {
			if !yield(Row{Line: i + 1, Text: text}, nil) {
				return
			}
		}
	}
	r.Redact = func(text string) string { return text[:min(len(text), 1)] } // keeps the file small
	r.Out = tempFile(t, answerC)
	code, message := r.run(t)
	if code != 65 || !strings.Contains(message, "line 3, but from another") {
		t.Errorf("got %d, %q", code, message)
	}
	if got, want := outline(t, readFile(t, r.Out)), "3:c:0 1:x:0 2:x:0"; got != want {
		t.Errorf("the file holds %q, want %q", got, want)
	}
}

func TestResumeAfterEveryCut(t *testing.T) {
	out := tempFile(t, "")
	resume := func() int {
		r := newRig("é\nno\n", 1)
		r.Out = out
		r.run(t)
		return int(r.runs.Load())
	}
	resume()
	whole := readFile(t, out)
	for cut := range len(whole) {
		os.Truncate(out, int64(cut))
		want := 2 - strings.Count(whole[:cut+1], "\n")
		if runs, got := resume(), readFile(t, out); runs != want || got != whole {
			t.Fatalf("cut at %d: %d lines ran, want %d:\n%s", cut, runs, want, got)
		}
	}
}

func TestLockAndCancel(t *testing.T) {
	first, second := newRig("a\nb\n", 1), newRig("a\nb\n", 1)
	first.Out = tempFile(t, "")
	second.Out = first.Out
	ctx, cancel := context.WithCancel(t.Context())
	first.before = func(line string) {
		if line == "b" {
			if _, message := second.run(t); !strings.Contains(message, "another run") {
				t.Errorf("the second run got %q", message)
			}
			cancel()
			<-t.Context().Done()
		}
	}
	if _, err := Run(ctx, first.Config); err != context.Canceled {
		t.Fatal(err)
	}
	if code, message := second.run(t); code != 0 || second.runs.Load() != 1 {
		t.Errorf("status %d (%s) after %d lines", code, message, second.runs.Load())
	}
}

func TestReplacement(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs modes and symbolic links")
	}
	target := tempFile(t, "")
	dir := filepath.Dir(target)
	r := newRig("a\n", 1)
	r.Out = filepath.Join(dir, "link")
	os.Chmod(target, 0o664)
	os.Symlink("file", r.Out)
	os.WriteFile(filepath.Join(dir, ".file.grsc-tmp"), nil, 0o600)
	r.run(t)
	info, _ := os.Stat(target)
	entries, _ := os.ReadDir(dir)
	if got := outline(t, readFile(t, target)); got != "1:a:0" || info.Mode() != 0o664 || len(entries) != 2 {
		t.Errorf("got %q with mode %v among %v", got, info.Mode(), entries)
	}
}

func TestUnfitOut(t *testing.T) {
	input := inputFile(t, answerA)
	for out, want := range map[string]string{input.Name(): "both the input", t.TempDir(): "not a regular file"} {
		r := newRig("", 1)
		r.Source, r.Out = Lines(input), out
		if code, message := r.run(t); code != 65 || !strings.Contains(message, want) {
			t.Errorf("got %d, %q; want %q", code, message, want)
		}
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(readFile(f, "testdata/version1.jsonl"))
	f.Add(bom + answerC + "\r\n" + failedB + answerA[:30])
	f.Fuzz(func(t *testing.T, stored string) {
		r := new(resultsFile)
		if r.load(t.Context(), strings.NewReader(stored)) != nil {
			return
		}
		if rest := stored[r.size:]; strings.Contains(rest, "\n") || r.torn != (rest != "") {
			t.Errorf("%q would be cut off; torn is %v", rest, r.torn)
		}
		for line, entry := range r.index {
			data, _ := entry.read(strings.NewReader(stored), nil)
			result, err := parseStored(data)
			if err != nil || result.Line != line || entry.answered != (result.Error == "") {
				t.Fatalf("line %d is indexed at %q: %v", line, data, err)
			}
		}
	})
}
