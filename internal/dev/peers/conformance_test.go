//go:build peers

package peers

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const older, legacy, modern = "2025-06-18", "2025-11-25", "2026-07-28"

// buildDriver returns a folder that holds the driver.
func buildDriver(t *testing.T) string {
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-tags", "peers", "-o", dir, "./driver").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return dir
}

func TestConformance(t *testing.T) {
	dir := buildDriver(t)
	for scenario, revisions := range map[string][]string{
		"initialize":                       {older, legacy},
		"tools_call":                       {older, legacy, modern},
		"sse-retry":                        {legacy},
		"json-schema-2020-12-preservation": {legacy, modern},
		"json-schema-ref-no-deref":         {modern},
		"request-metadata":                 {modern},
		"sep-2322-client-request-state":    {modern},
		"http-standard-headers":            {modern},
		"http-custom-headers":              {modern},
		"http-invalid-tool-headers":        {modern},
	} {
		for _, revision := range revisions {
			t.Run(scenario+"/"+revision, func(t *testing.T) {
				grade(t, dir, nil, "client", "--command", "./driver", "--scenario", scenario, "--spec-version", revision)
			})
		}
	}
}

// TestConformanceLogin grades the runner's scenarios for logging in: its suites
// auth, draft and backcompat, and one of its extensions.
func TestConformanceLogin(t *testing.T) {
	dir := buildDriver(t)
	const auth = `metadata-default metadata-var1 metadata-var2 metadata-var3 basic-cimd pre-registration
		scope-from-www-authenticate scope-from-scopes-supported scope-omitted-when-undefined scope-step-up scope-retry-limit
		token-endpoint-auth-basic token-endpoint-auth-post token-endpoint-auth-none`
	const draft = `iss-supported iss-not-advertised iss-supported-missing iss-wrong-issuer iss-unexpected iss-normalized
		metadata-issuer-mismatch resource-mismatch offline-access-scope offline-access-not-supported authorization-server-migration`
	for _, suite := range []struct{ revision, scenarios string }{
		{legacy, auth},
		{modern, auth},
		{modern, draft},
		{"2025-03-26", "2025-03-26-oauth-metadata-backcompat 2025-03-26-oauth-endpoint-fallback"},
		{"", "client-credentials-basic"},
	} {
		for scenario := range strings.FieldsSeq(suite.scenarios) {
			t.Run(scenario+"/"+suite.revision, func(t *testing.T) {
				t.Parallel()
				args := []string{"client", "--command", "./driver", "--scenario", "auth/" + scenario}
				if suite.revision != "" {
					args = append(args, "--spec-version", suite.revision)
				}
				grade(t, dir, nil, args...)
			})
		}
	}
}

// grade starts the official runner in dir. Its status is not enough: some
// scenarios pass a peer that does nothing, with no checks. The checks named in
// unmet ask for what grsc does not offer, so they must fail, and no others.
func grade(t *testing.T, dir string, unmet []string, args ...string) {
	results := t.TempDir()
	runner := confined(t, "conformance", append(args, "--output-dir", results)...)
	runner.Dir = dir
	out, err := runner.CombinedOutput()
	if err != nil && unmet == nil {
		t.Errorf("%v\n%s", err, out)
	}
	reports, _ := filepath.Glob(filepath.Join(results, "*", "checks.json"))
	nested, _ := filepath.Glob(filepath.Join(results, "auth", "*", "checks.json"))
	reports = append(reports, nested...)
	if len(reports) != 1 {
		t.Fatalf("%d reports, want 1\n%s", len(reports), out)
	}
	data, err := os.ReadFile(reports[0])
	must(t, err)
	var checks []struct{ ID, Status, ErrorMessage string }
	must(t, json.Unmarshal(data, &checks))
	count := make(map[string]int)
	for _, check := range checks {
		count[check.Status]++
		if failed := check.Status == "FAILURE" || check.Status == "WARNING"; failed != slices.Contains(unmet, check.ID) {
			t.Errorf("%s: %s: %s", check.ID, check.Status, check.ErrorMessage)
		}
	}
	t.Log(count)
	if count["SUCCESS"] == 0 {
		t.Errorf("no check passed\n%s", out)
	}
}
