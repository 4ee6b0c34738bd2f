package fake

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// The content of a message is a string or an array of parts.
type content struct {
	text        string // of all its text parts, a line apart
	attachments []chat.Attachment
	inParts     bool
}

type part struct {
	Type     string `json:"type"`
	Text     string `json:"text"`
	ImageURL struct {
		URL string `json:"url"`
	} `json:"image_url"`
	File struct {
		Name string `json:"filename"`
		URL  string `json:"file_data"`
	} `json:"file"`
	Audio struct {
		Data   []byte `json:"data"`
		Format string `json:"format"`
	} `json:"input_audio"`
}

func (c *content) UnmarshalJSON(data []byte) error {
	if c.inParts = data[0] == '['; !c.inParts {
		return json.Unmarshal(data, &c.text)
	}
	var parts []part
	if err := json.Unmarshal(data, &parts); err != nil {
		return err
	}
	var texts []string
	for _, p := range parts {
		if p.Type == "text" && p.Text != "" {
			texts = append(texts, p.Text)
			continue
		}
		a, err := p.attachment()
		if err != nil {
			return err
		}
		c.attachments = append(c.attachments, a)
	}
	c.text = strings.Join(texts, "\n")
	return nil
}

func (p part) attachment() (chat.Attachment, error) {
	switch {
	case p.Type == "image_url":
		return fromDataURL(p.ImageURL.URL, "image/png", "image/jpeg", "image/webp", "image/gif")
	case p.Type == "file" && p.File.Name != "":
		return fromDataURL(p.File.URL, "application/pdf")
	case p.Type == "input_audio" && p.Audio.Format != "" && len(p.Audio.Data) > 0:
		return chat.Attachment{MediaType: "audio/" + p.Audio.Format, Data: p.Audio.Data}, nil
	}
	return chat.Attachment{}, fmt.Errorf("a part of type %q is unknown or incomplete", p.Type)
}

func fromDataURL(url string, accepted ...string) (a chat.Attachment, err error) {
	url, isData := strings.CutPrefix(url, "data:")
	mediaType, encoded, _ := strings.Cut(url, ";base64,")
	switch {
	case !isData || encoded == "":
		return a, errors.New("an attachment is not a data URL in base64")
	case !slices.Contains(accepted, mediaType):
		return a, fmt.Errorf("%s is not accepted in this kind of part", mediaType)
	}
	a.MediaType = mediaType
	a.Data, err = base64.StdEncoding.DecodeString(encoded)
	return a, err
}
