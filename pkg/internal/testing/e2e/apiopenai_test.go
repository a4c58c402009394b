package e2e

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

// openAI is the stock client, with its retries on.
func (p program) openAI() *openai.ChatCompletionService {
	return new(openai.NewChatCompletionService(option.WithBaseURL("https://api.test/run/v1"),
		option.WithAPIKey(p.key), option.WithHTTPClient(p.APIClient())))
}

func chatOf(messages ...openai.ChatCompletionMessageParamUnion) openai.ChatCompletionNewParams {
	return openai.ChatCompletionNewParams{Model: "anything", Messages: messages}
}

func TestOpenAIsClientWithoutAStream(t *testing.T) {
	withAPI(t, setup{model: costing(model.Usage{Input: 7, CacheRead: 2, Output: 3}, drafts)}, func(p program) {
		chat := chatOf(openai.SystemMessage("Be brief."), openai.UserMessage("I am Ada."),
			openai.AssistantMessage("Hello, Ada."), openai.UserMessage("Who am I?"))
		got, err := p.openAI().New(p.t.Context(), chat)
		must(t, err)
		equal(t, "the answer", got.Choices[0].Message.Content+got.Choices[0].FinishReason, "1:a 1:b 1:c 1:d.stop")
		equal(t, "tokens", [2]int64{got.Usage.PromptTokens, got.Usage.TotalTokens}, [2]int64{9, 12})
		asked := p.asked()[0]
		equal(t, "the model's own turn", model.Text(asked.Messages[1].Parts), "Hello, Ada.")
		contains(t, flat(asked), "Be brief.", "I am Ada.", "Who am I?")
		lacks(t, asked.System, "Be brief.")
		equal(t, "as a stream", p.replay(got.ID).all().text(), "1:a 1:b 1:c 1:d.")

		contains(t, p.do(http.MethodPost, completes, saidIn("c", "I am Grace.")).json(http.StatusOK), "2:d.")
		_, err = p.openAI().New(p.t.Context(), chat, option.WithJSONSet("conversationId", "c"))
		must(t, err)
		contains(t, p.lastAsked(), "I am Grace.", "2:a", "Who am I?")
		lacks(t, p.lastAsked(), "Ada")
		equal(t, "batches", p.count(`{"wrote":`), 0)
	})
}

func TestOpenAIsClientWithAStream(t *testing.T) {
	script := func(c call) (*model.Response, error) {
		resp, err := using("look")(c)
		if c.rounds() == 0 {
			resp.Parts = append([]model.Part{{Text: "Looking."}}, resp.Parts...)
		}
		return resp, err
	}
	withAPI(t, setup{Options: withTools(newProbe("look", tool.ReplaySafe, 25*time.Second)), model: writing(2, script)}, func(p program) {
		stream := p.openAI().NewStreaming(p.t.Context(), chatOf(openai.UserMessage("go")))
		var whole openai.ChatCompletionAccumulator
		for stream.Next() {
			equal(t, "the chunk fits", whole.AddChunk(stream.Current()), true)
		}
		must(t, stream.Err())
		got := whole.Choices[0]
		equal(t, "the answer", got.Message.Content+"|"+got.FinishReason+"|"+whole.Model, "Looking.\n\nDone|stop|default")
		equal(t, "tool calls", len(got.Message.ToolCalls), 0)

		p.once(logs("wrote"), killAfter)
		for stream = p.openAI().NewStreaming(p.t.Context(), chatOf(openai.UserMessage("go"))); stream.Next(); {
			lacks(t, stream.Current().RawJSON(), `"finish_reason":"stop"`)
		}
		if stream.Err() == nil {
			t.Fatal("the client took discarded text for an answer")
		}
		contains(t, stream.Err().Error(), "reconnect")
	})
}

func TestOpenAIsClientGetsErrors(t *testing.T) {
	script, _ := broken(model.InvalidAPIKey, nil)
	withAPI(t, setup{model: script}, func(p program) {
		for key, want := range map[string]string{"wrong": "unauthorized", acmeKey: "invalid_api_key"} {
			_, err := program{p.rig, key}.openAI().New(p.t.Context(), chatOf(openai.UserMessage("go")))
			got, ok := errors.AsType[*openai.Error](err)
			if !ok || got.Code != want || got.Message == "" {
				t.Errorf("got %v, want the code %s", err, want)
			}
		}
		equal(t, "executions, although the client retries 502", len(p.asked()), 1)
		p.do(http.MethodPost, completes, saidIn("", "go")).json(http.StatusBadGateway)
	})
}

func TestACompletionThatNeedsADecisionSaysSo(t *testing.T) {
	s, _ := guarded("")
	withAPI(t, s, func(p program) {
		a := p.do(http.MethodPost, completes, saidIn("", "go"), "Idempotency-Key", "k")
		contains(t, a.json(http.StatusOK), `"status":"suspended"`, `"content":""`, `"toolName":"restart"`)
		p.order(a.id(), "approvals/"+p.pendingCall(a.id()), sayYes).json(http.StatusOK)
		contains(t, p.do(http.MethodPost, completes, saidIn("", "go"), "Idempotency-Key", "k").json(http.StatusOK), `"content":"Done"`)
	})
}
