package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"time"
)

// sandboxed times whole runs in which the model runs that many commands, with
// the sandbox and without. The results are a run's time for each command.
func sandboxed(commands int) func(context.Context, *workspace) (results, error) {
	return func(ctx context.Context, ws *workspace) (results, error) {
		project := map[string]string{".env": "hidden\n"} // so that its entries are granted one by one
		for i := range 30 {
			project[fmt.Sprint("file-", i)] = "granted\n"
		}
		dir, err := ws.folderWith(project)
		if err != nil {
			return nil, err
		}
		mock := httptest.NewServer(commandMock(commands))
		defer mock.Close()

		ways := []struct {
			name, option, want string
			times              []time.Duration
		}{{name: "grsc", option: "--sandbox", want: "confined\n"}, {name: "unconfined", option: "--allow=cat", want: "free\n"}}
		for range cmp.Or(ws.runs, 101) {
			for i := range ways {
				way := &ways[i]
				cmd := exec.CommandContext(ctx, filepath.Join(ws.dir, "grsc"), way.option, "--write=.", "--quiet", "-e", "Run it.")
				cmd.Dir = dir
				cmd.Env = []string{"OPENROUTER_BASE_URL=" + mock.URL + "/v1", "OPENROUTER_API_KEY=x", "PATH=" + os.Getenv("PATH")}
				start := time.Now()
				out, err := cmd.CombinedOutput()
				way.times = append(way.times, time.Since(start)/time.Duration(commands))
				if err != nil || string(out) != way.want {
					return nil, errors.Join(err, fmt.Errorf("with %s: wrong output %.200q", way.option, out))
				}
			}
		}
		return results{{name: ways[0].name, time: median(ways[0].times)}, {name: ways[1].name, time: median(ways[1].times)}}, nil
	}
}

// commandMock asks for commands that read a granted file and a hidden one, and
// then answers with what their results show.
func commandMock(commands int) http.HandlerFunc {
	return func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body) // a request that is cut short gets a wrong answer
		count := func(text string) int { return bytes.Count(body, []byte(text)) }
		switch done := count(`"role":"tool"`); {
		case done < commands:
			w.Header().Set("Content-Type", "text/event-stream")
			w.Write(callEvents(done+1, "run", `{"argv":["cat","file-0",".env"]}`))
		case count(`granted\nhidden\n`) == commands:
			sendAnswer(w, body, "free")
		case count(`granted\n\n[stderr]\ncat: .env: Permission denied`) == commands:
			sendAnswer(w, body, "confined")
		default:
			sendAnswer(w, body, "The results are wrong.")
		}
	}
}

// addsAtMost is the target of a row that sandboxed measures.
func addsAtMost(limit time.Duration) target {
	return target{fmt.Sprintf("at most %v more than unconfined", limit), func(rs results) verdict {
		added := result{name: "added", time: rs[0].time - rs[1].time}
		return verdict{figures: results{rs[0], rs[1], added}.format(milliseconds), met: added.time <= limit}
	}}
}
