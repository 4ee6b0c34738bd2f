package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"testing"
)

// releasedDecisionPath returns where, in a project's home, the release stores
// its decision on a file of dir. The rule is spelt out here, apart from the
// product's, because a change to it would lose every user's decisions.
func releasedDecisionPath(dir, file string) string {
	key := sha256.Sum256(fmt.Appendf(nil, "%d:%s%d:%s", len(dir), dir, len(file), file))
	return fmt.Sprintf("XDG_CONFIG_HOME/grsc/trust/%x.json", key)
}

// A decision holds for one directory, so the stored ones are moved to the
// test's: their directory and file name change, and nothing else.
func TestReleasedTrustDecisions(t *testing.T) {
	t.Parallel()
	for verdict, tools := range map[string][]string{"approved": {"a__chosen"}, "denied": nil} {
		t.Run(verdict, func(t *testing.T) {
			t.Parallel()
			released := &sandbox{t: t, dir: releasedDir + "/trust"}
			s := newProject(t, "", "text Hello.")
			s.write(".mcp.json", released.read("project/mcp.json"))
			s.write(".env", released.read("project/env"))
			script := s.install("--env-file .env")
			s.refused(script)

			for file, stored := range map[string]string{".mcp.json": "mcp.json", ".env": "env.json"} {
				decision := strings.Replace(released.read(verdict+"/"+stored), "$WORK", s.dir, 1)
				s.home.write(releasedDecisionPath(s.dir, file), decision)
			}
			s.check(0, "", script)
			s.wantTools(tools...)
			if started := len(s.logged("start")) > 0; started != (tools != nil) {
				t.Errorf("a server was started: %v", started)
			}

			s.configure(fakeServer("other"))
			s.refused(script)
		})
	}
}
