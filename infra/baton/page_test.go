//go:build conformance

package main

import (
	"context"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton-agent/baton/pkg/batontest"
	"github.com/baton-agent/baton/pkg/model"
)

const pricedConfig = `
agents:
  default:
    models: [anthropic/claude-sonnet-5-5]
    tools: {current_time: {approval: always}}
models:
  anthropic/claude-sonnet-5-5:
    price: {input: 3, output: 15}
`

const richAnswer = "## Checkout\n\nIt is **slow** since `v42`, says the [runbook](https://runbook.test/a).\n\n" +
	"| Region | p99 |\n|-|-|\n| east | 2 s |\n\n1. Roll back\n2. Watch\n\n```sh\nmake rollback\n```\n\n" +
	"<img src=/x onerror=alert(1)> <script>alert(2)</script> [press](javascript:alert(3)) ![chart](https://images.test/a.png)"

// pageModel is the demo model, with two more orders.
func pageModel() batontest.ModelFunc {
	var refused atomic.Bool
	return func(ctx context.Context, req *model.Request, onText func(string)) (*model.Response, error) {
		switch asked := model.Text(req.Messages[0].Parts); {
		case strings.Contains(asked, "in Markdown"):
			return &model.Response{
				Parts: []model.Part{{Text: richAnswer}}, Stop: model.Finished, Usage: model.Usage{Input: 1000, Output: 200},
			}, nil
		case strings.Contains(asked, "out of quota") && !refused.Swap(true):
			return nil, &model.Error{Code: model.QuotaLimited}
		}
		return batontest.DemoModel().Generate(ctx, req, onText)
	}
}

func TestConformancePageForANewcomer(t *testing.T) {
	stock := startDev(t, t.TempDir(), []string{"BATON_LEASE=3s"}, "--data=", "--workers", "3")
	dir := t.TempDir()
	other := startDev(t, dir, nil)
	id := watch(t, batonProcess(t, dir, nil, "ask", "slowly 10m")).await(`conversation (\S+)`)[1]
	browse(t, "newcomer", "STOCK_URL="+stock.url, "ASKED_URL="+other.url+"/#id="+id)
}

func TestConformancePageForAnOperator(t *testing.T) {
	api := httptest.NewServer(batontest.NewModelAPI(pageModel()))
	t.Cleanup(api.Close)
	config := filepath.Join(t.TempDir(), "agent.yaml")
	if err := os.WriteFile(config, []byte(pricedConfig), 0o600); err != nil {
		t.Fatal(err)
	}
	priced, console, key := startConsole(t, []string{"ANTHROPIC_API_KEY=stand-in-key", "ANTHROPIC_BASE_URL=" + api.URL}, "--config", config)
	browse(t, "operator", "PRICED_URL="+priced.url, "CONSOLE_URL="+console.url+"/#key="+key)
}

func TestConformancePageScale(t *testing.T) { browse(t, "scale") }

// browse runs one file of the page's own tests.
func browse(t *testing.T, name string, env ...string) {
	t.Helper()
	const dir = "../internal/page/browser"
	if _, err := os.ReadDir(dir); err != nil { // So that a change there empties go test's cache.
		t.Fatal(err)
	}
	node := exec.CommandContext(t.Context(), "node", "--test", "--test-reporter=spec", filepath.Join(dir, name+".test.js"))
	node.Env = append(os.Environ(), env...)
	out, err := node.CombinedOutput()
	if t.Logf("%s", out); err != nil {
		t.Fatalf("%v; these tests need Node.js 20 or later, Chromium on PATH, and `npm ci` in infra/internal/page", err)
	}
}
