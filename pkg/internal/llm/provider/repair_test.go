package provider_test

import (
	"context"
	"errors"
	"net/http"
	"testing"

	"github.com/baton-agent/baton/pkg/model"
)

func TestRefusedReasoningIsLeftOutOnceAndForAll(t *testing.T) {
	for _, api := range []string{anthropic, bedrock, responses} { // Chat Completions signs nothing.
		t.Run(api, func(t *testing.T) {
			// The stand-in refuses another model's signature, as a service refuses another account's.
			old := generate(t, connect(t, api, answering(thought("Old"), text("One")), withModel(models[api]+"-old")), hello())
			server, sent := answering(thought("New"), text("Two")), 0
			counted := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				sent++
				server.ServeHTTP(w, r)
			})
			req := ask(user(text("Hi")), assistant(old.Parts...), user(text("And?")))
			resp := generate(t, connect(t, api, counted), req)
			same(t, "requests, of which one was refused", sent, 2)
			same(t, "the caller's message", len(req.Messages[1].Parts), 2)

			req.Messages = append(req.Messages, assistant(resp.Parts...), user(text("And?")))
			generate(t, connect(t, api, counted), req)
			same(t, "requests after the next step", sent, 3)
			same(t, "messages", server.Requests()[1].Messages, []model.Message{
				user(text("Hi")), assistant(text("One")), user(text("And?")), assistant(thought("New"), text("Two")), user(text("And?")),
			})
		})
	}
}

func TestOnlyRefusedReasoningIsWorthASecondRequest(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		first := generate(t, connect(t, api, answering(thought("Hm"), text("One"))), hello())
		reasoned := ask(user(text("Hi")), assistant(first.Parts...), user(text("And?")))
		const blame = "Invalid `signature` in `thinking` block"
		for name, c := range map[string]struct {
			req             *model.Request
			code            model.Code
			before, message string
			requests        int
		}{
			"refused both times": {reasoned, model.Unknown, "", blame, 2},
			"none to leave out":  {hello(), model.Unknown, "", blame, 1},
			"another complaint":  {reasoned, model.Unknown, "", "bad image", 1},
			"another code":       {reasoned, model.RateLimited, "", blame, 1},
			"text has gone out":  {reasoned, model.Unknown, "Half", blame, 1},
		} {
			server := standIn(func(_ context.Context, _ *model.Request, onText func(string)) (*model.Response, error) {
				onText(c.before)
				return nil, &model.Error{Code: c.code, Err: errors.New(c.message)}
			})
			failure(t, connect(t, api, server), c.req, c.code)
			same(t, name, len(server.Requests()), c.requests)
		}
	})
}

func TestSchemasSayWhatTheyImply(t *testing.T) {
	eachAPI(t, func(t *testing.T, api string) {
		server := answering(text("Done"))
		m := connect(t, api, server)
		const whole = `{"type":"object","properties":{"z":{"type":"array","items":{"type":"string"}},"a":{"default":{"type":"array"}}}}`
		for i, c := range [][2]string{
			{whole, whole},
			{`{"type":"object","properties":null}`, `{"properties":{},"type":"object"}`},
			{`null`, `{"properties":{},"type":"object"}`},
			{
				`{"properties":{"a":{"anyOf":[{"type":"array","maxItems":9007199254740993}]},"b":{"type":["null","array"],"items":true}}}`,
				`{"properties":{"a":{"anyOf":[{"items":{},"maxItems":9007199254740993,"type":"array"}]},` +
					`"b":{"items":{},"type":["null","array"]}},"type":"object"}`,
			},
			{
				`{"type":"object","properties":{"a":{"type":"array","items":{"type":"array"}}}}`,
				`{"properties":{"a":{"items":{"items":{},"type":"array"},"type":"array"}},"type":"object"}`,
			},
		} {
			req := hello()
			req.Tools[0].Schema = []byte(c[0])
			generate(t, m, req)
			same(t, c[0], string(server.Requests()[i].Tools[0].Schema), c[1])
		}
	})
}

func TestNovaGetsNoCachePointAfterAResult(t *testing.T) {
	nova := withModel("us.amazon.nova-pro-v1:0")
	req := ask(user(text("Hi")), assistant(call("a", "lookup", "{}")), user(result("a", "up")))
	generate(t, connect(t, bedrock, answering(text("Fine")), nova), req)
	server := &canned{body: stream(bedrock, exchanges[bedrock].events)}
	generate(t, connect(t, bedrock, server, nova), req)
	contains(t, string(server.gotBody), `{"text":"Be brief."},{"cachePoint"`)
}
