package provider

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/param"

	"github.com/baton-agent/baton/pkg/model"
)

const maxCacheKey = 64

// openAIOptions are for a service made without a client, which reads nothing from the environment.
func openAIOptions(conn *connection) []option.RequestOption {
	opts := []option.RequestOption{
		option.WithBaseURL(cmp.Or(conn.spec.BaseURL, "https://api.openai.com/v1")),
		option.WithHTTPClient(conn),
		option.WithMaxRetries(0),
	}
	if conn.key != "" {
		opts = append(opts, option.WithAPIKey(conn.key))
	}
	return opts
}

func cacheKey(spec *Spec, req *model.Request) param.Opt[string] {
	switch {
	case spec.NoCache:
		return param.Opt[string]{}
	case len(req.CacheKey) > maxCacheKey:
		return optional(fmt.Sprintf("%x", sha256.Sum256([]byte(req.CacheKey))))
	}
	return optional(req.CacheKey)
}

// optional leaves an empty value out of the request.
func optional[T comparable](v T) param.Opt[T] {
	var zero T
	if v == zero {
		return param.Opt[T]{}
	}
	return param.NewOpt(v)
}

func dataURL(f *model.File) string {
	return "data:" + f.MediaType + ";base64," + base64.StdEncoding.EncodeToString(f.Data)
}

// pdfName makes a name end in ".pdf", since OpenAI tells a file's type by that.
func pdfName(f *model.File) string {
	if strings.HasSuffix(f.Name, ".pdf") {
		return f.Name
	}
	return cmp.Or(f.Name, "document") + ".pdf"
}

// countOpenAI takes a prompt count that includes the cached tokens.
func countOpenAI(out *reply, prompt, output, cacheRead, cacheWrite int64) {
	out.usage = model.Usage{}
	out.count(max(prompt-cacheRead-cacheWrite, 0), output, cacheRead, cacheWrite)
}
