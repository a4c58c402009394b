package mcp

import (
	"encoding/json"
	"fmt"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton-agent/baton/pkg/tool"
)

// convert keeps what a model can read, and names what it cannot.
func convert(answer *sdk.CallToolResult) Result {
	if answer.NeedsInput() {
		return Result{
			IsError: true,
			Result:  tool.Text("The server wants more input before it finishes this call, which Baton cannot give."),
		}
	}
	r := Result{IsError: answer.IsError}
	var texts []string
	hasText := false
	for _, content := range answer.Content {
		switch c := content.(type) {
		case *sdk.TextContent:
			texts = append(texts, c.Text)
			hasText = hasText || strings.TrimSpace(c.Text) != ""
		case *sdk.ImageContent:
			r.Images = append(r.Images, tool.Image{Data: c.Data})
		case *sdk.ResourceLink:
			texts = append(texts, strings.TrimSpace(fmt.Sprintf("[Resource %s: %s] %s", c.Name, c.URI, c.Description)))
		case *sdk.EmbeddedResource:
			switch res := c.Resource; {
			case res == nil:
			case len(res.Blob) == 0:
				texts = append(texts, fmt.Sprintf("[Resource %s]\n%s", res.URI, res.Text))
			case strings.HasPrefix(res.MIMEType, "image/"):
				r.Images = append(r.Images, tool.Image{Data: res.Blob})
			default:
				texts = append(texts,
					fmt.Sprintf("[Left out: resource %s, %d bytes of %s.]", res.URI, len(res.Blob), res.MIMEType))
			}
		default:
			texts = append(texts, "[Left out: content that is neither text nor an image.]")
		}
	}
	// Structured content is meant to repeat the text, so it is used only if there is no text.
	if !hasText && answer.StructuredContent != nil {
		if data, err := json.Marshal(answer.StructuredContent); err == nil {
			texts = append(texts, string(data))
		}
	}
	r.Text = strings.Join(texts, "\n\n")
	return r
}
