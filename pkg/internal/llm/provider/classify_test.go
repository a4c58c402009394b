package provider_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/baton-agent/baton/pkg/model"
)

// The bodies here and in wire_test.go are literal, so that the adapters and the stand-in cannot share a mistake.

func TestErrorResponses(t *testing.T) {
	for _, c := range []struct {
		api    string
		status int
		body   string
		want   model.Code
	}{
		{anthropic, 529, `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`, model.ProviderUnavailable},
		{anthropic, 402, `{"type":"error","error":{"type":"billing_error","message":"Payment"}}`, model.QuotaLimited},
		{anthropic, 429, `{"type":"error","error":{"type":"rate_limit_error","message":"Cap",` +
			`"details":{"error_code":"contract_spend_limit_reached"}}}`, model.QuotaLimited},
		{anthropic, 400, `{"type":"error","error":{"type":"invalid_request_error","message":"Your ` +
			`credit balance is too low"}}`, model.QuotaLimited},
		{anthropic, 400, `{"type":"error","error":{"type":"invalid_request_error","message":"You ` +
			`have reached your specified API usage limits"}}`, model.QuotaLimited},
		{anthropic, 400, `{"type":"error","error":{"type":"invalid_request_error","message":"prompt is too long: ` +
			`210000 tokens > 200000 maximum"}}`, model.ContextOverflow},
		{anthropic, 413, `<html>Request Entity Too Large</html>`, model.ContextOverflow},
		{anthropic, 502, `<html>Bad Gateway</html>`, model.ProviderUnavailable},
		{anthropic, 408, ``, model.ProviderUnavailable},
		{anthropic, 418, ``, model.Unknown},
		{bedrock, 403, `{"__type":"com.amazon.coral.service#ExpiredTokenException","message":"expired"}`, model.LoginRequired},
		{bedrock, 403, `{"Message":"User is not authorized to perform: bedrock:InvokeModelWithResponseStream"}`, model.ForbiddenConfig},
		{bedrock, 400, `{"__type":"ValidationException","message":"Invocation of model ` +
			`ID x with on-demand throughput isn’t supported."}`, model.UnknownModel},
		{responses, 429, `{"error":{"message":"No ` +
			`credit","type":"insufficient_quota","param":null,"code":"some_new_code"}}`, model.QuotaLimited},
		{responses, 401, `{"error":{"message":"Expired","type":"invalid_request_error","code":"token_expired"}}`, model.LoginRequired},
		{chat, 404, `{"error":"model 'qwen3' not found"}`, model.UnknownModel},
		{chat, 400, `{"error":{"message":"registry/library/gemma:2b does not ` +
			`support tools","type":"invalid_request_error"}}`, model.ForbiddenConfig},
		{chat, 400, `{"object":"error","message":"This model's maximum context length is ` +
			`4096 tokens.","type":"BadRequestError","code":400}`, model.ContextOverflow},
		{chat, 400, `{"error":{"message":"Over budget","type":"budget_exceeded","code":"400"}}`, model.QuotaLimited},
		{chat, 400, `[{"error":{"code":400,"message":"API key not valid.","status":"INVALID_ARGUMENT"}}]`, model.InvalidAPIKey},
		{chat, 200, `{"error":{"message":"Slow","code":429}}`, model.RateLimited},

		// The code outranks the status.
		{bedrock, 429, `{"__type":"ModelNotReadyException","message":"Too many requests"}`, model.ProviderUnavailable},
		{responses, 403, `{"error":{"message":"No access","type":"invalid_request_error","code":"model_not_found"}}`, model.UnknownModel},
		{chat, 413, `{"error":{"message":"Request too large","type":"tokens","code":"rate_limit_exceeded"}}`, model.RateLimited},
		// The status outranks the wording.
		{chat, 429, `{"error":{"message":"Reduce the context length or wait"}}`, model.RateLimited},
		{chat, 503, `{"error":{"message":"rate limit service: invalid model"}}`, model.ProviderUnavailable},
		{anthropic, 401, `overloaded`, model.InvalidAPIKey},
	} {
		t.Run(c.api+" "+string(c.want), func(t *testing.T) {
			server := &canned{
				status: c.status, body: c.body, header: http.Header{"Content-Type": {"application/json"}, "X-Request-Id": {"req_1"}},
			}
			contains(t, failure(t, connect(t, c.api, server), hello(), c.want).Text, "req_1")
			same(t, "requests", server.calls, 1)
		})
	}
	server := &canned{
		status: 400, body: `{}`, header: http.Header{"X-Amzn-Errortype": {"ServiceQuotaExceededException:http://example.com/bedrock/"}},
	}
	failure(t, connect(t, bedrock, server), hello(), model.QuotaLimited)
}

func TestErrorEvents(t *testing.T) {
	for _, c := range []struct {
		api, event string
		want       model.Code
	}{
		{anthropic, `error {"type":"error","error":{"type":"rate_limit_error","message":"Overloaded"}}`, model.RateLimited},
		{anthropic, `error {"type":"error","error":{"type":"some_new_error","message":"Oh"}}`, model.ProviderUnavailable},
		{bedrock, `throttlingException {"message":"Input is too long"}`, model.RateLimited},
		{bedrock, `validationException {"message":"Input is too long for requested model."}`, model.ContextOverflow},
		{bedrock, `validationException {"message":"Oh"}`, model.Unknown},
		{bedrock, `modelStreamErrorException {"message":"Oh","originalStatusCode":500}`, model.ProviderUnavailable},
		{bedrock, `messageStop {"stopReason":"malformed_tool_use"}`, model.ProviderUnavailable},
		{responses, `error {"type":"error","code":"rate_limit_exceeded","message":"Oh","param":null,` +
			`"sequence_number":2}`, model.RateLimited},
		{responses, `error {"type":"error","error":{"type":"invalid_request_error","code":"context_length_exceeded",` +
			`"message":"Oh"}}`, model.ContextOverflow},
		{responses, `response.failed {"type":"response.failed","response":{"status":"failed",` +
			`"error":{"code":"invalid_prompt","message":"Oh"}}}`, model.Unknown},
		{responses, `response.failed {"type":"response.failed","response":{"status":"failed","error":null}}`, model.ProviderUnavailable},
		{chat, `{"error":{"code":402,"message":"Oh"},"choices":[{"delta":{"content":""},"finish_reason":"error"}]}`, model.QuotaLimited},
		{chat, `{"error":"Rate limit reached"}`, model.RateLimited},
		{chat, `{"object":"error","message":"Oh","type":"BadRequestError","code":400}`, model.Unknown},
		{chat, `{"choices":[{"delta":{"content":"Half"},"finish_reason":"abort"}]}`, model.ProviderUnavailable},
	} {
		t.Run(c.api+" "+string(c.want), func(t *testing.T) {
			failure(t, connect(t, c.api, &canned{body: stream(c.api, c.event)}), hello(), c.want)
		})
	}
}

func TestRetryAfter(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		for value, want := range map[string]time.Duration{
			"30": 30 * time.Second, "1.5": 1500 * time.Millisecond, "1e30": 24 * time.Hour, "-1": 0, "NaN": 0, "soon": 0,
			"Mon, 01 Jan 2024 12:01:30 GMT": 90 * time.Second, "Mon, 01 Jan 2024 11:00:00 GMT": 0,
		} {
			server := &canned{status: 429, header: http.Header{"Retry-After": {value}, "Date": {"Mon, 01 Jan 2024 12:00:00 GMT"}}}
			same(t, value, failure(t, connect(t, api, server), hello(), model.RateLimited).RetryAfter, want)
		}
		server := &canned{status: 503, header: http.Header{"Retry-After": {"1"}, "Retry-After-Ms": {"250"}}}
		same(t, "milliseconds", failure(t, connect(t, api, server), hello(), model.ProviderUnavailable).RetryAfter, 250*time.Millisecond)
	})
}

func TestStopsOnTheWire(t *testing.T) {
	for _, c := range []struct {
		api, events string
		want        model.Stop
	}{
		{anthropic, `message_delta {"type":"message_delta","delta":{"stop_reason":"model_context_window_exceeded"}}
			message_stop {"type":"message_stop"}`, model.Truncated},
		{bedrock, `messageStop {"stopReason":"guardrail_intervened"}`, model.Refused},
		{responses, `{"type":"response.incomplete","response":{"status":"incomplete",` +
			`"incomplete_details":{"reason":"max_messages"}}}`, model.Truncated},
		{responses, `{"type":"response.completed","response":{"output":[{"type":"message",` +
			`"content":[{"type":"refusal","refusal":"No."}]}]}}`, model.Refused},
		{responses, `{"type":"response.failed","response":{"error":{"code":"bio_policy","message":"No."}}}`, model.Refused},
		{chat, `{"choices":[{"delta":{"refusal":"No."},"finish_reason":"stop"}]}`, model.Refused},
		{chat, `{"choices":[{"delta":{},"finish_reason":"length"}]}
			{"choices":[{"delta":{},"finish_reason":"stop"}]}`, model.Truncated},
	} {
		same(t, c.events, generate(t, connect(t, c.api, &canned{body: stream(c.api, c.events)}), hello()).Stop, c.want)
	}
	filter := &canned{status: 400, body: `{"error":{"message":"The response was filtered","code":"content_filter"}}`}
	same(t, "filter", generate(t, connect(t, chat, filter), hello()).Stop, model.Refused)
}
