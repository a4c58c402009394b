package mcp

import "testing"

func TestOnlyAnAnswerKeepsTheGate(t *testing.T) {
	for event, want := range map[string]bool{
		"event: message\ndata: {\"id\": 1, \"result\": {}}\n\n":            true,
		"data:{\"id\": 1,\r\ndata: \"error\": {\"code\": 1}}\r\n\r\n":      true,
		"data: {\"method\": \"notify\", \"params\": {\"result\": {}}}\n\n": false,
		"data: {\"id\": 1, \"method\": \"ping\"}\n\n":                      false,
		": {\"id\": 1, \"result\": {}}\n\n":                                false,
		"data: not JSON\n\n":                                               false,
	} {
		sent := []byte(event)
		if got := isAnswer(sent); got != want || string(sent) != event {
			t.Errorf("isAnswer(%q) = %t, and left the event as %q", event, got, sent)
		}
	}
}
