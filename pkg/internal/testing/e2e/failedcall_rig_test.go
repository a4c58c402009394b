package e2e

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/aws/aws-sdk-go-v2/aws/protocol/eventstream"

	"github.com/baton-agent/baton/pkg/internal/testing/world"
)

// event is one event of a model's stream, as its name and its JSON.
type event [2]string

// modelAPI has the literal events of one model API.
type modelAPI struct {
	name string
	// usage reports 50,000 input tokens, and text is 4,000 bytes of an answer. None of them ends the stream.
	usage, text, fault event
}

var (
	longText = strings.Repeat("word", 1000)

	anthropicAPI = modelAPI{
		name:  "anthropic",
		usage: event{"message_start", `{"type":"message_start","message":{"usage":{"input_tokens":50000}}}`},
		text: event{
			"content_block_delta", `{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"` + longText + `"}}`,
		},
		fault: event{"error", `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`},
	}
	bedrockAPI = modelAPI{
		name:  "bedrock",
		usage: event{"metadata", `{"usage":{"inputTokens":50000,"outputTokens":0,"totalTokens":50000}}`},
		text:  event{"contentBlockDelta", `{"contentBlockIndex":0,"delta":{"text":"` + longText + `"}}`},
		fault: event{"modelStreamErrorException", `{"message":"It broke"}`},
	}
	responsesAPI = modelAPI{
		name:  "responses",
		usage: event{"response.in_progress", `{"type":"response.in_progress","response":{"usage":{"input_tokens":50000}}}`},
		text: event{
			"response.output_text.delta", `{"type":"response.output_text.delta","output_index":0,"delta":"` + longText + `"}`,
		},
		fault: event{"error", `{"type":"error","code":"server_error","message":"It broke"}`},
	}
	chatAPI = modelAPI{
		name:  "chat_completions",
		usage: event{"message", `{"choices":[],"usage":{"prompt_tokens":50000}}`},
		text:  event{"message", `{"choices":[{"delta":{"content":"` + longText + `"}}]}`},
		fault: event{"message", `{"error":{"code":"server_error","message":"It broke"}}`},
	}

	modelAPIs = map[string]modelAPI{"anthropic": anthropicAPI, "bedrock": bedrockAPI, "responses": responsesAPI, "chat": chatAPI}
)

// badStream is a model service that sends some events, and then hangs up or hangs.
type badStream struct {
	api    modelAPI
	events []event
	hangs  bool
	// good, if set, returns a script for the requests that are to be answered properly, given a request's body.
	good func(body string) script
	// calls counts the requests that got the events.
	calls atomic.Int32
}

func (b *badStream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	if b.good != nil && b.good(string(body)) != nil {
		r.Body = io.NopCloser(strings.NewReader(string(body)))
		viaAnthropic(b.good(string(body))).Hosts["model.test"].ServeHTTP(w, r)
		return
	}
	b.calls.Add(1)
	for _, ev := range b.events {
		b.send(w, ev)
	}
	if b.hangs {
		<-r.Context().Done()
	}
}

func (b *badStream) send(w http.ResponseWriter, ev event) {
	name, data := ev[0], ev[1]
	if b.api.name != bedrockAPI.name {
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = fmt.Fprintf(w, "event: %s\ndata: %s\n\n", name, data)
		return
	}
	kind := "event"
	if strings.HasSuffix(name, "Exception") {
		kind = "exception"
	}
	frame := eventstream.Message{Payload: []byte(data)}
	frame.Headers.Set(":message-type", eventstream.StringValue(kind))
	frame.Headers.Set(":"+kind+"-type", eventstream.StringValue(name))
	w.Header().Set("Content-Type", "application/vnd.amazon.eventstream")
	_ = eventstream.NewEncoder().Encode(w, frame)
}

// setup has the stream serve the provider "own". more is added to that provider's settings, and agent to the agent's.
func (b *badStream) setup(more, agent string) setup {
	return setup{
		Options: world.Options{Hosts: map[string]http.Handler{"model.test": b}},
		yaml: fmt.Sprintf("providers: {own: {api: %s, base_url: 'http://model.test', api_key: key, %s}}\n", b.api.name, more) +
			fmt.Sprintf("agents: {default: {models: [own/m], %s}}\n", agent),
	}
}
