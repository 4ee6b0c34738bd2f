package run

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// CheckObject returns an error for the model unless arguments is a JSON object.
func CheckObject(arguments string) error {
	if !strings.HasPrefix(strings.TrimSpace(arguments), "{") || !json.Valid([]byte(arguments)) {
		return errors.New("the arguments must be a valid JSON object")
	}
	return nil
}

// DecodeArguments splits a JSON object that may hold each of keys once. It is
// stricter than json.Unmarshal, which would read a misspelt key as no key.
func DecodeArguments(arguments string, keys ...string) (map[string]json.RawMessage, error) {
	if err := CheckObject(arguments); err != nil {
		return nil, err
	}
	dec := json.NewDecoder(strings.NewReader(arguments))
	dec.Token() // the opening brace
	args := make(map[string]json.RawMessage)
	for dec.More() {
		token, _ := dec.Token()
		key, _ := token.(string)
		if !slices.Contains(keys, key) {
			return nil, fmt.Errorf("unknown argument %q; the tool takes %s", key, strings.Join(keys, " and "))
		}
		if args[key] != nil {
			return nil, fmt.Errorf("%s is given twice", key)
		}
		var value json.RawMessage
		if err := dec.Decode(&value); err != nil {
			return nil, err
		}
		args[key] = value
	}
	return args, nil
}
