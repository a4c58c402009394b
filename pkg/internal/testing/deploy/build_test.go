//go:build conformance

package deploy

import (
	"debug/buildinfo"
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// sam stands in for the SAM CLI. Like its makefile builder, it runs each target in a copy of the source without .git.
const sam = `#!/bin/sh
set -eu
echo "$@" >> "$OUT/calls"
test "$1" = build || exit 0
mkdir "$OUT/copy"
cp -R Makefile go.mod go.sum functions infra pkg "$OUT/copy"
for function in $FUNCTIONS_TO_BUILD; do
	ARTIFACTS_DIR="$OUT/$function" make -C "$OUT/copy" "build-$function"
done
`

const ownWorker = `package main

import (
	"context"

	"github.com/baton-agent/baton/pkg/tool"
	"github.com/baton-agent/baton/pkg/worker"
)

func main() {
	worker.Main(worker.Tool(tool.Func[struct{}]{
		Name: "ours", Description: "Ours.", Approval: tool.ApprovalNever,
		Run: func(context.Context, tool.Call, struct{}) (tool.Result, error) { return tool.Text("ours"), nil },
	}))
}
`

func write(t *testing.T, path, text string) {
	t.Helper()
	must(0, os.MkdirAll(filepath.Dir(path), 0o700))(t)
	must(0, os.WriteFile(path, []byte(text), 0o700))(t)
}

// makeDeploy returns the folder with each function's artifacts, and what make printed.
func makeDeploy(t *testing.T, functions []string, variables ...string) (dir, printed string, err error) {
	t.Helper()
	dir = t.TempDir()
	write(t, filepath.Join(dir, "bin", "sam"), sam)
	cmd := exec.CommandContext(t.Context(), "make", append([]string{"-C", root, "deploy"}, variables...)...)
	cmd.Env = append(os.Environ(), "MAKEFLAGS=", "OUT="+dir, "FUNCTIONS_TO_BUILD="+strings.Join(functions, " "),
		"PATH="+filepath.Join(dir, "bin")+string(os.PathListSeparator)+os.Getenv("PATH"))
	out, err := cmd.CombinedOutput()
	return dir, string(out), err
}

func checkArtifacts(t *testing.T, dir, wantPackage, wantConfig string) {
	t.Helper()
	path := filepath.Join(dir, "bootstrap")
	binary := must(elf.Open(path))(t)
	defer binary.Close()
	dynamic := slices.ContainsFunc(binary.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC })
	if mode := must(os.Stat(path))(t).Mode(); binary.Machine != elf.EM_AARCH64 || dynamic || mode&0o100 == 0 {
		t.Errorf("%s: machine %s, dynamic %t, mode %s", path, binary.Machine, dynamic, mode)
	}
	if got := must(buildinfo.ReadFile(path))(t).Path; got != wantPackage {
		t.Errorf("%s is built from %s, want %s", path, got, wantPackage)
	}
	if got := string(must(os.ReadFile(filepath.Join(dir, "agent.yaml")))(t)); got != wantConfig {
		t.Errorf("the config beside %s is %q", path, got)
	}
}

func TestConformanceBuild(t *testing.T) {
	functions := loadTemplate(t, nil).functions()
	dir, printed, err := makeDeploy(t, functions, "VERSION=v1.2.3-stamped", "ARGS=--no-confirm-changeset")
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	for _, f := range functions {
		main := "github.com/baton-agent/baton/functions/" + strings.ToLower(f)
		checkArtifacts(t, filepath.Join(dir, f), main, readFile(t, "infra/agent.yaml"))
	}
	if !strings.Contains(string(must(os.ReadFile(filepath.Join(dir, "Worker", "bootstrap")))(t)), "v1.2.3-stamped") {
		t.Error("the worker does not know its version")
	}
	if got := string(must(os.ReadFile(filepath.Join(dir, "calls")))(t)); got != "build\ndeploy --no-confirm-changeset\n" {
		t.Errorf("sam was called with %q", got)
	}
}

func TestConformanceBuildFromAnotherRepository(t *testing.T) {
	own, baton := filepath.Join(t.TempDir(), "our agent"), must(filepath.Abs(root))(t)
	const config = "agents: {default: {tools: {ours: {approval: always}}}}" // Only their worker knows this name.
	write(t, filepath.Join(own, "agent.yaml"), config)
	write(t, filepath.Join(own, "worker", "main.go"), ownWorker)
	// This is what `go mod tidy` would write, without the network.
	write(t, filepath.Join(own, "go.sum"), readFile(t, "go.sum"))
	write(t, filepath.Join(own, "go.mod"), strings.Replace(readFile(t, "go.mod"), "github.com/baton-agent/baton", "example.com/agent", 1)+
		"\nrequire github.com/baton-agent/baton v0.0.0\nreplace github.com/baton-agent/baton => \""+baton+"\"\n")

	relative := must(filepath.Rel(baton, own))(t)
	dir, printed, err := makeDeploy(t, []string{"Worker"}, "CONFIG="+relative+"/agent.yaml", "WORKER="+relative+"/worker")
	if err != nil {
		t.Fatalf("%v\n%s", err, printed)
	}
	checkArtifacts(t, filepath.Join(dir, "Worker"), "example.com/agent/worker", config)
}

func TestConformanceMisspeltPolicyIsNotDeployed(t *testing.T) {
	config := filepath.Join(t.TempDir(), "agent.yaml")
	write(t, config, "agents: {default: {tools: {restart_servce: {approvers: [S0614TZR7]}}}}")
	dir, printed, err := makeDeploy(t, nil, "CONFIG="+config, "WORKER=infra/example")
	_, called := os.Stat(filepath.Join(dir, "calls"))
	if err == nil || called == nil || !strings.Contains(printed, `did you mean "restart_service"?`) {
		t.Errorf("make returned %v, sam was called: %t\n%s", err, called == nil, printed)
	}
}

func TestConformanceBadConfigIsNotDeployed(t *testing.T) {
	config := filepath.Join(t.TempDir(), "agent.yaml")
	write(t, config, "agents: {default: {modles: []}}")
	dir, printed, err := makeDeploy(t, nil, "CONFIG="+config)
	_, called := os.Stat(filepath.Join(dir, "calls"))
	if err == nil || called == nil || !strings.Contains(printed, `did you mean "models"?`) {
		t.Errorf("make returned %v, sam was called: %t\n%s", err, called == nil, printed)
	}
}
