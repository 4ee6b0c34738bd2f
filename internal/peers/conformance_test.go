//go:build peers

package peers

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestConformance(t *testing.T) {
	dir := t.TempDir()
	if out, err := exec.Command("go", "build", "-tags", "peers", "-o", dir, "./driver").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	const older, legacy, modern = "2025-06-18", "2025-11-25", "2026-07-28"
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
			t.Run(scenario+"/"+revision, func(t *testing.T) { grade(t, dir, scenario, revision) })
		}
	}
}

// grade has the official runner judge the driver in dir. The runner's status is
// not enough: some scenarios pass a client that does nothing, with no checks.
func grade(t *testing.T, dir, scenario, revision string) {
	results := t.TempDir()
	runner := confined(t, "conformance", "client", "--command", "./driver",
		"--scenario", scenario, "--spec-version", revision, "--output-dir", results)
	runner.Dir = dir
	out, err := runner.CombinedOutput()
	if err != nil {
		t.Errorf("%v\n%s", err, out)
	}
	reports, _ := filepath.Glob(filepath.Join(results, "*", "checks.json"))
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
		if check.Status == "FAILURE" || check.Status == "WARNING" {
			t.Errorf("%s: %s: %s", check.ID, check.Status, check.ErrorMessage)
		}
	}
	t.Log(count)
	if count["SUCCESS"] == 0 {
		t.Errorf("no check passed\n%s", out)
	}
}
