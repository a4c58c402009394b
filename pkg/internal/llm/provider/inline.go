package provider

import (
	"bytes"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

// heldFile is a file's content, kept away from an SDK. Anthropic's and OpenAI's SDKs copy a value several times
// at each level of the JSON around it, so 15 MB of images cost them over 600 MiB. They get a short marker instead,
// and the content takes its place in the finished request.
type heldFile struct {
	// marker is as it appears in the request. It is random, so no text there can pose as it.
	marker []byte
	data   []byte
}

// holdFiles returns a copy of the request with a marker for each file's content.
func holdFiles(req *model.Request) (*model.Request, []heldFile) {
	light := *req
	light.Messages = slices.Clone(req.Messages)
	for i, m := range light.Messages {
		light.Messages[i].Parts = slices.Clone(m.Parts)
	}
	var held []heldFile
	for p := range parts(light.Messages) {
		if p.File == nil {
			continue
		}
		// Letters and digits in groups of four are valid base64, and JSON escapes none of them.
		marker := rand.Text()[:24]
		held = append(held, heldFile{marker: []byte(marker), data: p.File.Data})
		f := *p.File
		f.Data, _ = base64.StdEncoding.DecodeString(marker)
		p.File = &f
	}
	return &light, held
}

// inlineFiles puts each file's content, in base64, in the place of its marker. Adapters keep the files in order.
func inlineFiles(req *http.Request, files []heldFile) error {
	if len(files) == 0 {
		return nil
	}
	rest, err := io.ReadAll(req.Body)
	err = errors.Join(err, req.Body.Close())
	if err != nil {
		return err
	}
	size := len(rest)
	for _, f := range files {
		size += base64.StdEncoding.EncodedLen(len(f.data))
	}
	body := make([]byte, 0, size)
	for _, f := range files {
		before, after, found := bytes.Cut(rest, f.marker)
		if !found { // The API has no place for it, as for a file in the model's own message.
			continue
		}
		body = base64.StdEncoding.AppendEncode(append(body, before...), f.data)
		rest = after
	}
	body = append(body, rest...)
	req.ContentLength = int64(len(body))
	req.Body = io.NopCloser(bytes.NewReader(body))
	req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	return nil
}
