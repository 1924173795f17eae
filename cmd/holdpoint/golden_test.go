package main

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/golden"
)

func TestEachCommandsHelpIsAsPinned(t *testing.T) {
	t.Parallel()
	m := terminal{t: t, home: t.TempDir()}
	all := m.run(0, "", "--help").text
	for _, command := range newParser().Model.Leaves(false) {
		all += "\n" + m.run(0, "", append(strings.Fields(command.Path()), "--help")...).text
	}
	golden.Check(t, "testdata/golden/help.txt", all)
}

func need[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// atReleasedStore returns a terminal whose store is a copy of the rich one of format 1.
func atReleasedStore(t *testing.T) terminal {
	const fixture = "../../internal/dev/formats/testdata/1-rich/store/"
	home := t.TempDir()
	database := need(io.ReadAll(need(gzip.NewReader(bytes.NewReader(need(os.ReadFile(fixture + "holdpoint.db.gz")))))))
	for name, content := range map[string][]byte{
		"holdpoint.db": database, "signing.key": need(os.ReadFile(fixture + "signing.key")),
		"policy.yaml": need(os.ReadFile("../../internal/app/demo/policy.yaml")),
		"agent.json":  need(os.ReadFile("../../internal/app/qualify/agent.json")),
		"call.json": []byte(`{"type": "agent.mcp_tool_use", "mcp_server_name": "qms", "name": "update_deviation", ` +
			`"input": {"deviation_id": "DEV-1"}}`),
	} {
		if err := os.WriteFile(filepath.Join(home, name), content, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	m := terminal{t: t, home: home, env: []string{"HOME=" + home, "HOLDPOINT_DATA=" + home}}
	m.run(0, "", "verify") // which rebuilds the indexes
	return m
}

// ofThisRun matches the times that are not the fixture's, all of which are from 2026.
var ofThisRun = regexp.MustCompile(`20(2[7-9]|[3-9]\d)-\d\d-\d\dT[\d:.]+Z`)

func TestTheCommandsJSONIsAsPinned(t *testing.T) {
	t.Parallel()
	m := atReleasedStore(t)
	show := func(call int) []string { return []string{"show", fmt.Sprintf("sevt_01%020d", call)} }
	for name, args := range map[string][]string{
		"report.json":       {"report", "--format", "json", "--from", "2026-01", "--to", "2026-11", "--zone", "UTC"},
		"show-signed.json":  show(13),
		"show-outside.json": show(2),
		"show-rule.json":    show(28),
		"replay.jsonl":      {"policy", "replay", "policy.yaml", "--format", "json"},
		"eval.jsonl":        {"policy", "eval", "--policy", "policy.yaml", "call.json"},
		"inspect.json":      {"inspect", "agent.json", "--policy", "policy.yaml", "--format", "json"},
	} {
		out, _ := m.command(t.Context(), args...).Output() // inspect exits 1 for its findings
		if len(out) == 0 {
			t.Errorf("%v printed nothing", args)
		}
		golden.Check(t, "testdata/golden/"+name, ofThisRun.ReplaceAllString(string(out), "NOW"))
	}
}

func TestAPacksFilesAndTablesAreAsPinned(t *testing.T) {
	t.Parallel()
	m := atReleasedStore(t)
	m.run(0, "", "export", "--include-secrets", "--out", "whole.zip")
	pack := need(zip.OpenReader(filepath.Join(m.home, "whole.zip")))
	defer pack.Close()
	var names string
	for _, file := range pack.File {
		names += file.Name + "\n"
		if name := file.Name; name == "calls.csv" || name == "exceptions.csv" || name == "signatures.csv" {
			golden.Check(t, "testdata/golden/pack-"+name, string(need(io.ReadAll(need(file.Open())))))
		}
	}
	golden.Check(t, "testdata/golden/pack-files.txt", names)
}

func TestTheLogsTablesAreAsPinned(t *testing.T) {
	golden.Check(t, "testdata/golden/schema.sql", string(need(os.ReadFile("../../internal/store/schema.sql"))))
}
