package jsonrpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand"
	"reflect"
	"strings"
	"sync"
	"testing"
	"testing/quick"
	"testing/synctest"
)

// decodeCases maps input to its messages, encoded again; "" is a refusal.
func decodeCases() map[string]string {
	const v = `{"jsonrpc":"2.0",`
	return map[string]string{
		v + `"id":0,"method":"ping","other":1}`:             v + `"id":0,"method":"ping"}`,
		"\uFEFF " + v + `"result":[1.0, "<"],"id":"a"} `:    v + `"id":"a","result":[1.0, "<"]}`,
		v + `"id":1,"result":{},"error":null}`:              v + `"id":1,"result":{}}`,
		v + `"id":null,"error":{"code":0,"data":[]}}`:       v + `"error":{"code":0,"message":"","data":[]}}`,
		v + `"id":1,"error":5}`:                             v + `"id":1,"error":{"code":0,"message":"5"}}`,
		"[" + v + `"method":"a"},` + v + `"method":"b"}]`:   v + `"method":"a"}` + v + `"method":"b"}`,
		v + `"id":{},"method":"a"}`:                         "",
		v + `"result":{}}`:                                  "",
		v + `"id":1,"result":{}} x`:                         "",
		v + `"id":1,"result":` + strings.Repeat("[", 10000): "",
		`{"id":1,"method":"GET"}`:                           "",
		`[]`:                                                "",
		`[null]`:                                            "",
		`Listening`:                                         "",
		``:                                                  "",
	}
}

func TestDecode(t *testing.T) {
	for in, want := range decodeCases() {
		batch, err := Decode([]byte(in))
		var got []byte
		for _, m := range batch {
			got = append(got, m.Encode()...)
		}
		if string(got) != want || (err != nil) != (want == "") {
			t.Errorf("%.80s: got %s, %v; want %s", in, got, err, want)
		}
	}
}

func roundTrips(m Message) bool {
	data := m.Encode()
	again, err := Decode(data)
	return err == nil && json.Valid(data) && reflect.DeepEqual(again[0].Encode(), data)
}

func TestErrorsRoundTrip(t *testing.T) {
	property := func(id uint, code int, text string) bool {
		return roundTrips(Message{ID: fmt.Append(nil, id), Error: &Error{Code: code, Message: text}})
	}
	if err := quick.Check(property, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil {
		t.Error(err)
	}
}

func FuzzDecode(f *testing.F) {
	for in := range decodeCases() {
		f.Add([]byte(in[:min(len(in), 300)]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if id, _ := outline(data); id != nil && !json.Valid(id) {
			t.Errorf("outline found the id %q", id)
		}
		batch, _ := Decode(data)
		for _, m := range batch {
			if !roundTrips(m) {
				t.Errorf("%s does not survive decoding", m.Encode())
			}
		}
	})
}

func TestOutline(t *testing.T) {
	for in, want := range map[string]string{
		`{"id" : 7,"result":{"id":8,"text":"cut`:         "7",
		`{"result":{"a":"\"}","id":8,"b":NaN},"id":"7"}`: `"7"`,
		`{"id":7,"method":"ping","params":[[[`:           "7",
		`{"result":"id","x":"\`:                          "",
	} {
		if id, _ := outline([]byte(in)); string(id) != want {
			t.Errorf("%s: got %s, want %s", in, id, want)
		}
	}
}

// pair joins two connections, which both serve with handle.
func pair(t *testing.T, handle Handler) (a, b *Conn) {
	a = NewConn(func(ctx context.Context, m *Message) error { return b.Receive(ctx, m.Encode()) }, handle)
	b = NewConn(func(ctx context.Context, m *Message) error { return a.Receive(ctx, m.Encode()) }, handle)
	t.Cleanup(func() { a.Close(context.Canceled); b.Close(context.Canceled) })
	return a, b
}

func TestBothWaysAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		a, b := pair(t, func(_ context.Context, req *Message) (json.RawMessage, error) {
			<-release
			return req.Params, nil
		})
		var calls sync.WaitGroup
		for i := range 2 * (maxServing + 10) {
			calls.Go(func() {
				params := fmt.Append(nil, i)
				got, err := []*Conn{a, b}[i%2].Call(t.Context(), Message{Method: "echo", Params: params})
				if string(got) != string(params) {
					t.Errorf("call %d got %s, %v", i, got, err)
				}
			})
		}
		synctest.Wait()
		close(release)
		calls.Wait()
	})
}

func TestHandlerErrors(t *testing.T) {
	for cause, code := range map[error]int{errors.New("broke"): CodeInternal, &Error{Code: 7, Message: "broke"}: 7} {
		a, _ := pair(t, func(context.Context, *Message) (json.RawMessage, error) { return nil, cause })
		_, err := a.Call(t.Context(), Message{Method: "m"})
		if want := (&Error{Code: code, Message: "broke"}); !reflect.DeepEqual(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
}

func TestCancellationReachesHandler(t *testing.T) {
	for method, want := range map[string]bool{"tools/call": true, "initialize": false} {
		synctest.Test(t, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			served := make(chan context.Context, 1)
			a, _ := pair(t, func(ctx context.Context, _ *Message) (json.RawMessage, error) {
				served <- ctx
				cancel()
				<-ctx.Done()
				return nil, ctx.Err()
			})
			_, err := a.Call(ctx, Message{Method: method})
			synctest.Wait()
			if got := (<-served).Err() != nil; err != context.Canceled || got != want {
				t.Errorf("%s: error %v, handler cancelled: %v", method, err, got)
			}
		})
	}
}

func TestTooLargeFailsItsOwnCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := NewConn(func(context.Context, *Message) error { return nil }, nil)
		errs := make(chan error)
		for range 2 {
			go func() { _, err := c.Call(t.Context(), Message{Method: "m"}); errs <- err }()
		}
		synctest.Wait()
		c.ReceiveTooLarge([]byte(`{"method":"notifications/message","params":"`))
		c.ReceiveTooLarge([]byte(`{"id":1,"result":"`))
		if err := <-errs; err != ErrTooLarge || !c.Awaits([]byte("2")) {
			t.Fatalf("got %v", err)
		}
		if err := errors.Join(c.Receive(t.Context(), []byte(`{"jsonrpc":"2.0","id":"2","result":{}}`)), <-errs); err != nil {
			t.Error(err)
		}
	})
}

func TestRefuseTooLargeFindsTheID(t *testing.T) {
	for end, want := range map[string]string{
		`aa"},"id":7}`:                     "7",
		`aa"}, "id": "a","jsonrpc":"2.0"}`: `"a"`,
		`aa","id":7}}`:                     "null", // an argument's
		`aa\"id\":7}`:                      "null",
		`aa"},"id":null}`:                  "null",
		``:                                 "null",
	} {
		if got := RefuseTooLarge([]byte(`{"method":"m","params":{"a":"aa`), []byte(end)).ID; string(got) != want {
			t.Errorf("%s gave %s, want %s", end, got, want)
		}
	}
}
