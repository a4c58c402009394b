//go:build conformance

package main

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

func TestConformanceInstall(t *testing.T) {
	bin := t.TempDir()
	succeed(t, "../..", append(os.Environ(), "MAKEFLAGS=", "GOBIN="+bin), "make", "install")
	runsInAnEmptyFolder(t, filepath.Join(bin, "baton"))
}

func TestConformanceDist(t *testing.T) {
	dist, name := t.TempDir(), "baton-v9.9.9-"+runtime.GOOS+"-"+runtime.GOARCH
	succeed(t, "../..", append(os.Environ(), "MAKEFLAGS="), "make", "dist",
		"DIST="+dist, "VERSION=v9.9.9", "PLATFORMS="+runtime.GOOS+"/"+runtime.GOARCH)
	archive, _ := os.ReadFile(filepath.Join(dist, name+".tar.gz"))
	if sums, err := os.ReadFile(filepath.Join(dist, "SHA256SUMS")); string(sums) != fmt.Sprintf("%x  %s.tar.gz\n",
		sha256.Sum256(archive), name) {
		t.Errorf("SHA256SUMS has %q, %v", sums, err)
	}
	succeed(t, dist, nil, "tar", "-xzf", name+".tar.gz")
	baton := filepath.Join(dist, name, "baton")
	if out := succeed(t, dist, nil, baton, "version"); !strings.HasPrefix(out, "baton v9.9.9 ") {
		t.Errorf("its version is %q", out)
	}
	runsInAnEmptyFolder(t, baton)
}

// runsInAnEmptyFolder gives the command no PATH and no HOME, so it can use neither Go nor anything else of this machine's.
func runsInAnEmptyFolder(t *testing.T, baton string) {
	t.Helper()
	dir, env := t.TempDir(), []string{"TMPDIR=" + t.TempDir()}
	if out := succeed(t, dir, env, baton, "demo"); strings.Count(out, "are running as") != 1 ||
		!strings.Contains(out, "Exactly one reply") {
		t.Errorf("the demo printed:\n%s", out)
	}

	ctx, cancel := context.WithTimeout(t.Context(), hangLimit)
	defer cancel()
	cmd := exec.CommandContext(ctx, baton, "dev", "--json", "--addr", "127.0.0.1:0", "--workers", "1")
	cmd.Dir, cmd.Env = dir, env
	dev := watch(t, cmd)
	dev.url = dev.await(`"msg":"ready".*"url":"([^"]+)"`)[1]
	for _, path := range []string{"/", "/page/assets/main.js"} {
		if status, body := dev.request(http.MethodGet, path, nil); status != http.StatusOK || body == "" {
			t.Errorf("%s answered %d", path, status)
		}
	}
	if out := succeed(t, dir, env, baton, "ask", "hello"); !strings.Contains(out, "You said") {
		t.Errorf("ask printed:\n%s", out)
	}
	if err := dev.end(syscall.SIGINT); err != nil {
		t.Errorf("after Ctrl-C: %v", err)
	}
	for line := range strings.Lines(dev.output.String()) {
		if !json.Valid([]byte(line)) {
			t.Errorf("dev --json printed %q", line)
		}
	}
}

func succeed(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, env
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}
