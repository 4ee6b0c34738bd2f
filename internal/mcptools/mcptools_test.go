package mcptools

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/aldrinleal/garrascript/mcp"
)

func TestServerThatWantsALoginIsALack(t *testing.T) {
	remote := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	defer remote.Close()
	box := Open(Config{
		Servers: []mcp.ServerConfig{{Name: "tracker", Transport: mcp.HTTP, URL: remote.URL}},
		HTTP:    remote.Client(),
		Warn:    func(string) {},
	})
	defer box.Close()
	offer, err := box.Offer(t.Context())
	if err != nil || len(offer.LeftOut) != 1 || offer.LeftOut[0].What != "tracker" {
		t.Fatalf("got %+v and %v; want tracker left out", offer, err)
	}
	if narrowed := (Patterns{"files__*"}).Narrow(offer); len(narrowed.LeftOut) > 0 {
		t.Errorf("a script that wants another server lacks %v", narrowed.LeftOut)
	}
}
