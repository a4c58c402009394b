package doctor

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/baton-agent/baton/pkg/internal/diagnose/inspect"
)

// checkAPI asks, with each key and with none, for a conversation that does not exist. That makes the API read the
// table, and stores nothing.
func (s Stack) checkAPI(ctx context.Context) (findings []inspect.Finding) {
	const check = "api"
	if s.APIURL == "" {
		return nil
	}
	keys, err := s.APIKeys(ctx)
	switch {
	case err != nil:
		return []inspect.Finding{unchecked(check, "secretsmanager:GetSecretValue", err)}
	case len(keys) == 0:
		return []inspect.Finding{inspect.Fail(check, "no key is set, so it refuses every request",
			fmt.Sprintf("Run `baton secrets set NAME --api --stack %s` for each of api_keys.", s.Name))}
	}
	names := slices.Sorted(maps.Keys(keys))
	for _, name := range append([]string{""}, names...) {
		expected := http.StatusNotFound
		if name == "" {
			expected = http.StatusUnauthorized
		}
		status, err := s.probeAPI(ctx, keys[name])
		switch {
		case err != nil:
			return []inspect.Finding{
				inspect.Fail(check, err.Error(), "Check your network, and that the function still has its URL."),
			}
		case status == expected:
		case status == http.StatusUnauthorized:
			findings = append(findings, inspect.Warn(check, "it refuses the stored key "+name,
				"Name it in api_keys and run `make deploy`, or unset it. If you have just set it, try again in ten seconds."))
		default:
			return []inspect.Finding{inspect.Fail(check, fmt.Sprintf("it answers HTTP %d", status),
				"Read the API function's log. For 403, "+
					"check that no policy of your organisation forbids public function URLs.")}
		}
	}
	if findings == nil {
		findings = append(findings, inspect.Pass(check, "%s takes the keys %s", s.APIURL, strings.Join(names, ", ")))
	}
	api, _ := strconv.Atoi(s.Parameters["ApiReservedConcurrency"])
	ingress, _ := strconv.Atoi(s.Parameters["IngressReservedConcurrency"])
	if api+ingress == 0 {
		findings = append(findings, inspect.Warn(check, "open streams can use up the concurrency that ingress needs",
			"Set ApiReservedConcurrency, once the account's limit is well above 100."))
	}
	return findings
}

func (s Stack) probeAPI(ctx context.Context, key string) (status int, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, s.APIURL+"/run/api/chat/conv_doctor/stream", nil)
	if err != nil {
		return 0, err
	}
	if key != "" {
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(key))
	}
	client := http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	resp, err := client.Do(req)
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}
