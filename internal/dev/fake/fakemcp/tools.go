package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
)

type tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema"`
	Annotations struct {
		ReadOnly bool `json:"readOnlyHint"`
	} `json:"annotations"`
	Meta json.RawMessage `json:"_meta,omitempty"`
}

type content struct {
	Type        string   `json:"type,omitempty"`
	Text        string   `json:"text,omitempty"`
	MimeType    string   `json:"mimeType,omitempty"`
	Data        []byte   `json:"data,omitempty"`
	Blob        []byte   `json:"blob,omitempty"`
	URI         string   `json:"uri,omitempty"`
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	Resource    *content `json:"resource,omitempty"`
}

// names returns the tools that the server has now. Once unlock has been called,
// unlocked stands in its place.
func (s *server) names() []string {
	names := slices.Clone(s.tools)
	if s.unlocked.Load() {
		names[slices.Index(names, "unlock")] = "unlocked"
	}
	return names
}

func (s *server) list() *result {
	tools := []tool{}
	for _, name := range s.names() {
		t := tool{Name: name, Description: "The " + name + " tool.", InputSchema: json.RawMessage(`{"type":"object"}`)}
		switch name {
		case "left", "right":
			t.Annotations.ReadOnly = true
		case "widget":
			t.Meta = json.RawMessage(`{"ui":{"visibility":["app"]}}`)
		case "rough":
			t.InputSchema = json.RawMessage(`{"$schema":"https://json-schema.org/draft/2020-12/schema",` +
				`"properties":{"list":{"type":"array"},"map":{"type":"object"},"any":true,` +
				`"pair":{"type":"array","items":[{"type":"string"},{"type":"number"}],"maxItems":2}}}`)
		}
		tools = append(tools, t)
	}
	return &result{Tools: tools}
}

func (s *server) call(name string, arguments json.RawMessage) (*result, *failure) {
	if !slices.Contains(s.names(), name) {
		return nil, &failure{-32602, "no such tool: " + name}
	}
	record("call", name)
	s.running.Add(1)
	defer s.running.Add(-1)
	switch name {
	case "env":
		return text("%s", strings.Join(environment(arguments), "\n")), nil
	case "cwd":
		dir, _ := os.Getwd()
		return text("%s", dir), nil
	case "image":
		res := text("A dot.")
		res.Content = append(res.Content, content{Type: "image", MimeType: "image/gif", Data: []byte(dot)})
		return res, nil
	case "mislabelled":
		return &result{Content: []content{
			{Type: "image", MimeType: "image/jpeg", Data: []byte(dot)},
			{Type: "image", MimeType: "image/png", Data: []byte("II*\x00\x08\x00\x00\x00")},
		}}, nil
	case "structured":
		return &result{Content: []content{}, Structured: json.RawMessage(`{"n":12345678901234567890}`)}, nil
	case "summary":
		res := text("Found 2 orders.")
		res.Structured = json.RawMessage(`{"orders":[{"id":7},{"id":9}]}`)
		return res, nil
	case "files":
		return &result{Content: []content{
			{Type: "resource_link", URI: "file:///big.csv", Name: "big.csv", MimeType: "text/csv", Description: "All orders"},
			{Type: "resource", Resource: &content{URI: "file:///a.txt", Text: "first"}},
			{Type: "resource", Resource: &content{URI: "file:///b.txt", Blob: []byte("second")}},
		}}, nil
	case "sound":
		return &result{Content: []content{{Type: "audio", MimeType: "audio/wav", Data: []byte(silence)}}}, nil
	case "unlock":
		s.unlocked.Store(true)
		s.notify("notifications/tools/list_changed")
	case "orphan":
		if err := exec.Command("/bin/sh", "-c", ": &").Run(); err != nil {
			return nil, &failure{-32603, err.Error()}
		}
	case "fragile": // dies if its arguments say so
		if strings.Contains(string(arguments), "crash") {
			log.Fatal("out of memory")
		}
	case "huge":
		return text("%s", strings.Repeat("€", 1<<20)), nil
	case "fail":
		res := text("The disk is full.")
		res.IsError = true
		return res, nil
	case "refuse":
		return nil, &failure{-32602, "the arguments are wrong"}
	case "left": // ends only while right runs
		s.meeting <- struct{}{}
	case "right":
		<-s.meeting
	case "alone":
		time.Sleep(20 * time.Millisecond)
		return text("%d running", s.running.Load()), nil
	case "hang":
		time.Sleep(lifetime)
	case "die":
		log.Fatal("out of memory")
	}
	return text("%s %s", name, arguments), nil
}

// dot is a GIF of one pixel.
const dot = "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;"

// silence is a WAV file with no samples.
const silence = "RIFF$\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00@\x1f\x00\x00@\x1f\x00\x00\x01\x00\x08\x00data\x00\x00\x00\x00"

func text(format string, args ...any) *result {
	return &result{Content: []content{{Type: "text", Text: fmt.Sprintf(format, args...)}}}
}

// environment returns, sorted, the variables whose names start with the
// argument "prefix".
func environment(arguments json.RawMessage) []string {
	var args struct{ Prefix string }
	json.Unmarshal(arguments, &args)
	return slices.DeleteFunc(slices.Sorted(slices.Values(os.Environ())), func(entry string) bool {
		return !strings.HasPrefix(entry, args.Prefix)
	})
}
