package settings

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/internal/files"
	"github.com/aldrinleal/garrascript/internal/jsonscan"
	"github.com/aldrinleal/garrascript/internal/jsonschema"
	"github.com/aldrinleal/garrascript/internal/run"
	"github.com/aldrinleal/garrascript/openrouter/chat"
	"github.com/aldrinleal/garrascript/script"
	"github.com/aldrinleal/garrascript/yamlfm"
)

// Each function here reads a script's setting that has a structure of its own.

func setExtra(s *Settings, n *yamlfm.Node, _ *script.Script) (err error) {
	if n.Kind != yamlfm.Mapping {
		return fmt.Errorf("expected a map, found %v", n.Kind)
	}
	for _, entry := range n.Entries {
		// Some servers ignore letter case in keys.
		switch strings.ToLower(entry.Key) {
		case "messages", "system", "tools", "functions", "model":
			return fmt.Errorf("it cannot replace the request's %s", entry.Key)
		}
	}
	s.Extra, err = n.MarshalJSON()
	return err
}

// anyValue is what `schema: json` stands for. The json_object format of
// providers would rule out arrays.
const anyValue = `{"type":["object","array","string","number","boolean","null"]}`

func setSchema(s *Settings, n *yamlfm.Node, sc *script.Script) error {
	text, err := schemaText(n, sc)
	if err != nil {
		return err
	}
	compiled, err := jsonschema.Compile(text)
	if err != nil && n.Kind == yamlfm.String && n.Text != string(text) {
		return fmt.Errorf("%s: %w", n.Text, err)
	} else if err != nil {
		return err
	}
	s.Schema = &run.Schema{Format: chat.Format{Schema: jsonscan.Compact(slices.Clone(text)), Strict: compiled.Strict()}, Validate: compiled.Validate}
	return nil
}

func schemaText(n *yamlfm.Node, sc *script.Script) ([]byte, error) {
	switch {
	case n.Kind == yamlfm.Mapping:
		return n.MarshalJSON()
	case n.Kind != yamlfm.String:
		return nil, errors.New("expected a JSON Schema, the path of one, or json")
	case strings.EqualFold(n.Text, "json"):
		return []byte(anyValue), nil
	case strings.HasPrefix(strings.TrimSpace(n.Text), "{"):
		return []byte(n.Text), nil
	}
	path := sc.Resolve(n.Text)
	text, err := files.ReadText(path, script.MaxSize)
	if ext := strings.ToLower(filepath.Ext(path)); err != nil || ext != ".yaml" && ext != ".yml" {
		return []byte(text), err
	}
	if n, err = yamlfm.Parse(text); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return n.MarshalJSON()
}
