package main

import (
	"encoding/json"
	"fmt"
	"log"
	"os"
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
}

type content struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	MimeType string `json:"mimeType,omitempty"`
	Data     []byte `json:"data,omitempty"`
}

func (s *server) list() *result {
	tools := []tool{}
	for _, name := range s.tools {
		t := tool{Name: name, Description: "The " + name + " tool.", InputSchema: json.RawMessage(`{"type":"object"}`)}
		switch name {
		case "left", "right":
			t.Annotations.ReadOnly = true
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
	if !slices.Contains(s.tools, name) {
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
