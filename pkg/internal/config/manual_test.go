package config

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func repoFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("../../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestTheManualHasEveryKey(t *testing.T) {
	type row struct{ Default, Range string }
	want := map[string]row{}
	walkKeys(reflect.TypeFor[Config](), "", func(path string, f reflect.StructField) {
		leaf := true
		walkKeys(f.Type, path, func(string, reflect.StructField) { leaf = false })
		r := row{f.Tag.Get("default"), f.Tag.Get("oneof")}
		if f.Tag.Get("required") != "" {
			r.Default = "required"
		}
		if bounds := f.Tag.Get("min") + ".." + f.Tag.Get("max"); bounds != ".." {
			r.Range = bounds
		}
		if leaf {
			want[regexp.MustCompile(`^(agents\.<name>\.(mcp\.<name>\.)?)?tools\.<name>`).ReplaceAllString(path, "<policy>")] = r
		}
	})
	got := map[string]row{}
	for _, m := range regexp.MustCompile("(?m)^\\| `(.+?)` \\|(.*?)\\|(.*?)\\|").FindAllStringSubmatch(repoFile(t, "specs/config.md"), -1) {
		got[m[1]] = row{strings.Trim(m[2], " `"), strings.Trim(m[3], " `")}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("specs/config.md differs from the structs (-structs +manual):\n%s", diff)
	}
}

func TestTheManualsExamplesLoad(t *testing.T) {
	var pages string
	for _, name := range []string{"config", "waits", "unattended"} {
		pages += repoFile(t, "specs/"+name+".md")
	}
	examples := regexp.MustCompile("(?s)```yaml\n(.*?)```").FindAllStringSubmatch(pages, -1)
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, m := range examples {
		mustParse(t, m[1])
	}
}

func TestTheStockConfig(t *testing.T) {
	c, err := Load("../../../infra/agent.yaml")
	if err != nil {
		t.Fatal(err)
	}
	if len(c.Secrets()) > 0 || filepath.Base(c.Dir) != "infra" {
		t.Errorf("needs the secrets %v, from %s", c.Secrets(), c.Dir)
	}
	if got, want := c.Agents[DefaultAgent].Limits, defaults[Limits](); got != want {
		t.Errorf("its limits are %+v, which it calls the defaults: %+v", got, want)
	}
	// Each block that is commented out loads when it is not.
	all := mustParse(t, regexp.MustCompile(`(?m)^( *)# ( +\S|[a-z_]+:$)`).ReplaceAllString(repoFile(t, "infra/agent.yaml"), "$1$2"))
	if all.Agents[DefaultAgent].MCP["ops"] == nil || all.Providers["ollama"] == nil ||
		len(all.Models) == 0 || all.DailyLimits.Person.Dollars == 0 {
		t.Errorf("a block was not read: %+v", all)
	}
}

func TestRecipesRunOnlyToolsThatRead(t *testing.T) {
	for name, tools := range map[string]struct{ read, write string }{
		"github": {"get_file_contents get_job_logs list_commits search_code issue_read pull_request_read actions_list",
			"issue_write merge_pull_request delete_file add_issue_comment actions_run_trigger"},
		"sentry": {"find_projects search_issues search_events get_sentry_resource",
			"update_issue analyze_issue_with_seer execute_tool execute_sentry_tool"},
		"linear": {"get_issue list_issues list_comments", "save_issue save_comment create_issue_label"},
	} {
		c := mustParse(t, repoFile(t, "infra/recipes/"+name+".yaml"))
		if diff := cmp.Diff([]string{strings.ToUpper(name) + "_MCP_TOKEN"}, c.Secrets()); diff != "" {
			t.Errorf("%s: secrets: %s", name, diff)
		}
		s := c.Agents[DefaultAgent].MCP[name]
		for tool := range strings.FieldsSeq(tools.read) {
			if p := s.Tools.For(tool); !s.Allows(tool) || p.Approval != Never || p.Replay != Safe {
				t.Errorf("%s: %s has %+v", name, tool, p)
			}
		}
		for tool := range strings.FieldsSeq(tools.write) {
			if p := s.Tools.For(tool); p.Approval+p.Replay != "" {
				t.Errorf("%s: %s has %+v", name, tool, p)
			}
		}
	}
}
