package fake

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/aldrinleal/garrascript/openrouter/chat"
)

// Anthropic's documented rules for prompt caching. A token is taken as four bytes.
const (
	tokenBytes  = 4
	leastTokens = 1024 // a shorter prefix is not cached
	maxMarkers  = 4
	lookBack    = 20 // blocks before a marker in which an entry is looked for
	writeFactor = 1.25
	readFactor  = 0.1
)

// A Bill sums the input of all requests, in tokens at the plain price.
type Bill struct {
	Uncached float64 // what it would cost with no cache
	Paid     float64
	Written  int // tokens that were written to the cache
}

// A meter bills input as Claude does, on Messages and through OpenRouter. On
// Responses it takes OpenAI's markers, and charges the same for them.
type meter struct {
	latency time.Duration
	entries map[[sha256.Size]byte]time.Time // when each prefix can first be read
	bill    Bill
}

// Meter has the server bill each request by Claude's rules, and report that as
// the reply's usage. A reply begins after latency, and until then no other
// request can read what its request wrote.
func (s *Server) Meter(latency time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.meter = &meter{latency: latency, entries: make(map[[sha256.Size]byte]time.Time)}
}

// Bill returns what has been billed since [Server.Meter].
func (s *Server) Bill() Bill {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.meter.bill
}

// A prefix is a request up to the end of one of its blocks.
type prefix struct {
	hash   [sha256.Size]byte
	tokens int
	marked bool
}

func (m *meter) charge(body []byte) (*chat.Usage, error) {
	prefixes, err := prefixesOf(body)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	read, cached, markers := 0, 0, 0
	for i, p := range prefixes {
		if !p.marked {
			continue
		}
		markers++
		for _, earlier := range prefixes[max(i-lookBack, 0) : i+1] {
			if ready, ok := m.entries[earlier.hash]; ok && !ready.After(now) {
				read = max(read, earlier.tokens)
			}
		}
		if p.tokens >= leastTokens {
			cached = p.tokens
			if _, ok := m.entries[p.hash]; !ok {
				m.entries[p.hash] = now.Add(m.latency)
			}
		}
	}
	if markers > maxMarkers {
		return nil, errors.New("more than four blocks have cache_control")
	}
	all, written := prefixes[len(prefixes)-1].tokens, cached-read
	m.bill.Uncached += float64(all)
	m.bill.Paid += float64(all-cached) + readFactor*float64(read) + writeFactor*float64(written)
	m.bill.Written += written
	return &chat.Usage{PromptTokens: all, CompletionTokens: 1, CachedTokens: read, CacheWriteTokens: written}, nil
}

// A billedBlock is a tool, a part of a message or a call, in any format.
type billedBlock map[string]json.RawMessage

// billedBlocks is content, which comes as a string or as an array of blocks.
type billedBlocks []billedBlock

func (b *billedBlocks) UnmarshalJSON(data []byte) error {
	if data[0] != '"' {
		return json.Unmarshal(data, (*[]billedBlock)(b))
	}
	*b = billedBlocks{{"type": json.RawMessage(`"text"`), "text": slices.Clone(data)}}
	return nil
}

// prefixesOf returns the prefixes of a valid request, in the order in which it
// is cached: the tools, the system text and the messages.
func prefixesOf(body []byte) (prefixes []prefix, err error) {
	var req struct {
		Model         string
		Tools, System billedBlocks
		Messages      []struct {
			Role    string
			Content billedBlocks
			Calls   billedBlocks `json:"tool_calls"`
		}
		Marker json.RawMessage `json:"cache_control"`

		Input   billedBlocks          // Responses has this in the place of the messages
		Options struct{ Mode string } `json:"prompt_cache_options"`
	}
	if err := unmarshal(body, &req); err != nil {
		return nil, err
	}
	hash, size := sha256.Sum256([]byte(req.Model)), 0
	add := func(role string, blocks billedBlocks) {
		for _, block := range blocks {
			marked := block["cache_control"] != nil || block["prompt_cache_breakpoint"] != nil
			delete(block, "cache_control")
			delete(block, "prompt_cache_breakpoint")
			text := marshal(block)
			hash, size = sha256.Sum256([]byte(string(hash[:])+role+text)), size+len(text)
			prefixes = append(prefixes, prefix{hash, size / tokenBytes, marked})
		}
	}
	add("tools", req.Tools)
	add("system", req.System)
	for _, m := range req.Messages {
		add(m.Role, append(m.Content, m.Calls...))
	}
	for _, item := range req.Input {
		parts := billedBlocks{item}
		if item["role"] != nil {
			parts = nil
			err = errors.Join(err, unmarshal(item["content"], &parts))
		}
		add(string(item["role"]), parts)
	}
	if len(prefixes) == 0 {
		return nil, errors.New("there is nothing to bill")
	}
	cachesUnasked := req.Input != nil && req.Options.Mode != "explicit"
	if req.Marker != nil || cachesUnasked {
		prefixes[len(prefixes)-1].marked = true
	}
	return prefixes, err
}
