package provider_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"

	"github.com/baton-agent/baton/pkg/internal/llm/provider"
	"github.com/baton-agent/baton/pkg/internal/secrets"
	"github.com/baton-agent/baton/pkg/model"
)

func TestEachFailureKeepsItsCodeAndIsNotRetried(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		for _, code := range []model.Code{
			model.RateLimited, model.QuotaLimited, model.ProviderUnavailable, model.InvalidAPIKey, model.ForbiddenConfig,
			model.UnknownModel, model.ContextOverflow, model.Unknown,
		} {
			for before, hint := range map[string]time.Duration{"": 7 * time.Second, "Some text": 0} {
				server := standIn(func(_ context.Context, _ *model.Request, onText func(string)) (*model.Response, error) {
					onText(before)
					return nil, &model.Error{Code: code, RetryAfter: 7 * time.Second, Err: errors.New("the cause")}
				})
				e := failure(t, connect(t, api, server), hello(), code)
				contains(t, e.Text, "the cause")
				same(t, "hint", e.RetryAfter, hint)
				same(t, "requests", len(server.Requests()), 1)
			}
		}
	})
}

func TestABrokenStreamIsAnOutage(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		for _, before := range []string{"", "Half"} {
			for _, end := range []func() error{
				func() error { return &model.Error{Code: model.Cancelled} },
				func() error { panic(http.ErrAbortHandler) },
			} {
				failure(t, connect(t, api, standIn(func(_ context.Context, _ *model.Request, onText func(string)) (*model.Response, error) {
					onText(before)
					return nil, end()
				})), hello(), model.ProviderUnavailable)
			}
		}
		for _, body := range []string{"", "<html>Welcome</html>", "event: message_start\ndata: {\"type\n\n", "data: [DONE]\n\n"} {
			failure(t, connect(t, api, &canned{body: body}), hello(), model.ProviderUnavailable)
		}
		gone := httptest.NewServer(nil)
		gone.Close()
		failure(t, newModel(t, api, gone.URL), hello(), model.ProviderUnavailable)
	})
}

func TestCancellation(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		for _, before := range []string{"", "Half"} {
			ctx, cancel := context.WithCancel(t.Context())
			hungUp := make(chan struct{})
			m := connect(t, api, standIn(func(ctx context.Context, _ *model.Request, onText func(string)) (*model.Response, error) {
				if onText(before); before == "" {
					cancel()
				}
				<-ctx.Done()
				close(hungUp)
				return nil, ctx.Err()
			}))
			resp, err := m.Generate(ctx, hello(), func(string) { cancel() })
			same(t, "wraps the cause", errors.Is(hasCode(t, resp, err, model.Cancelled), context.Canceled), true)
			<-hungUp
		}
	})
}

func TestAResponseHasASizeLimit(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		var calls []model.Part
		for i := range 1025 {
			calls = append(calls, call(fmt.Sprint("c", i), "lookup", ""))
		}
		contains(t, failure(t, connect(t, api, answering(calls...)), hello(), model.Unknown).Text, "too large")
	})
	endless := func(chunk string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			for err := error(nil); err == nil; {
				_, err = w.Write([]byte(chunk))
			}
		}
	}
	filler := strings.Repeat("x", 1<<16)
	contains(t, failure(t, connect(t, anthropic, endless(": "+filler+"\n")), hello(), model.Unknown).Text, "64 MiB")
	contains(t, failure(t, connect(t, chat, endless(stream(chat, `{"choices":[{"delta":{"content":"`+filler+`"}}]}`))),
		hello(), model.Unknown).Text, "4 MiB")
}

func TestKeys(t *testing.T) {
	for _, api := range []string{anthropic, responses, chat} {
		t.Run(api, func(t *testing.T) {
			server := answering(text("Hi"))
			key, fetchErr := "old-key", error(nil)
			m := connect(t, api, server, func(s *provider.Spec) {
				s.Key = func(context.Context) (string, error) { return key, fetchErr }
			})
			server.RequireKey("new-key")
			failure(t, m, hello(), model.InvalidAPIKey)
			key = "new-key"
			generate(t, m, hello())
			key = "new\nkey"
			failure(t, m, hello(), model.InvalidAPIKey)
			fetchErr = fmt.Errorf("KEY: %w", secrets.ErrMissing)
			failure(t, m, hello(), model.MissingAPIKey)
			fetchErr = errors.New("throttled")
			failure(t, m, hello(), model.ProviderUnavailable)
			failure(t, connect(t, api, server, func(s *provider.Spec) { s.Key = nil }), hello(), model.MissingAPIKey)
			same(t, "requests", len(server.Requests()), 1)
		})
	}
	generate(t, connect(t, chat, answering(text("No key needed")), func(s *provider.Spec) { s.Key = nil }), hello())
}

func TestAWSCredentials(t *testing.T) {
	from := func(c aws.Credentials, err error) aws.CredentialsProviderFunc {
		return func(context.Context) (aws.Credentials, error) { return c, err }
	}
	good := aws.Credentials{AccessKeyID: "id", SecretAccessKey: "secret"}
	expired := good
	expired.CanExpire, expired.Expires = true, time.Unix(1, 0)
	for name, c := range map[string]struct {
		cfg  aws.Config
		err  error
		want model.Code
	}{
		"no profile": {err: errors.New("no such profile"), want: model.LoginRequired},
		"none":       {want: model.LoginRequired},
		"no session": {
			cfg: aws.Config{Credentials: from(aws.Credentials{}, errors.New("SSO session has expired"))}, want: model.LoginRequired,
		},
		"expired":   {cfg: aws.Config{Credentials: from(expired, nil)}, want: model.LoginRequired},
		"no region": {cfg: aws.Config{Credentials: from(good, nil)}, want: model.ForbiddenConfig},
	} {
		t.Run(name, func(t *testing.T) {
			server := &canned{}
			failure(t, connect(t, bedrock, server, func(s *provider.Spec) {
				s.AWS = func(context.Context) (aws.Config, error) { return c.cfg, c.err }
			}), hello(), c.want)
			same(t, "requests", server.calls, 0)
		})
	}
}

func TestTheEnvironmentIsIgnored(t *testing.T) {
	other := &canned{}
	elsewhere := httptest.NewServer(other)
	defer elsewhere.Close()
	for _, name := range []string{"ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"} {
		t.Setenv(name, elsewhere.URL)
	}
	for _, name := range []string{
		"ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_PROFILE", "OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID",
		"OPENAI_PROJECT_ID", "AWS_BEARER_TOKEN_BEDROCK", "AWS_ACCESS_KEY_ID",
	} {
		t.Setenv(name, "ambient")
	}
	t.Setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Extra: ambient")
	t.Setenv("OPENAI_CUSTOM_HEADERS", "X-Extra: ambient")
	eachAPI(t, func(t *testing.T, api string) {
		server := &canned{status: http.StatusBadGateway}
		failure(t, connect(t, api, server, func(s *provider.Spec) { s.Key = nil }), hello(), model.ProviderUnavailable)
		if sent := fmt.Sprint(server.got.Header); strings.Contains(sent, "ambient") {
			t.Errorf("sent %s", sent)
		}
		redirect := &canned{status: http.StatusTemporaryRedirect, header: http.Header{"Location": {elsewhere.URL}}}
		failure(t, connect(t, api, redirect), hello(), model.Unknown)
	})
	same(t, "requests elsewhere", other.calls, 0)
}

func TestHeadersAreSentAndErrorsHoldNoSecret(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		server := &canned{status: http.StatusBadRequest, body: "bad " + testKey + " gateway-token " + strings.Repeat(testKey, 1000)}
		e := failure(t, connect(t, api, server, func(s *provider.Spec) {
			s.Headers = func(context.Context) (map[string]string, error) {
				return map[string]string{"X-Gateway": "Bearer gateway-token"}, nil
			}
			s.AWS = func(context.Context) (aws.Config, error) {
				return aws.Config{Region: "us-east-1", Credentials: credentials.NewStaticCredentialsProvider("id", "secret", testKey)}, nil
			}
		}), hello(), model.Unknown)
		same(t, "header", server.got.Header.Get("X-Gateway"), "Bearer gateway-token")
		contains(t, e.Text, "bad [redacted] [redacted] ")
		if got := e.Text; strings.Contains(got, "key-") || len(got) > 2100 {
			t.Errorf("the error holds a key or is too long: %s", got)
		}
	})
}

func TestNew(t *testing.T) {
	for want, spec := range map[string]provider.Spec{
		`unknown model API "gemini"`: {API: "gemini", Model: "m"},
		"no name":                    {API: anthropic},
		"base URL":                   {API: chat, Model: "m", BaseURL: "localhost:11434"},
		"negative":                   {API: chat, Model: "m", IdleTimeout: -1},
		"no AWS configuration":       {API: bedrock, Model: "m"},
	} {
		_, err := provider.New(spec)
		contains(t, fmt.Sprint(err), want)
	}
	req := hello()
	contains(t, model.Text(generate(t, must(provider.New(provider.Spec{API: provider.Demo})), req).Parts), "scripted")

	req.Tools[0].Schema = []byte("{")
	contains(t, failure(t, connect(t, anthropic, &canned{}), req, model.Unknown).Text, "JSON")
}
