package toolbox

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	_ "image/gif" // These register the formats that models read.
	_ "image/jpeg"
	_ "image/png"
	"strings"

	_ "golang.org/x/image/webp" // So does this.

	"github.com/baton-agent/baton/pkg/internal/conversation"
	"github.com/baton-agent/baton/pkg/internal/conversation/ident"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/internal/tools/mcp"
	"github.com/baton-agent/baton/pkg/model"
	"github.com/baton-agent/baton/pkg/tool"
)

const (
	maxProgressBytes   = 300
	maxErrorBytes      = 1000
	maxImages          = 4
	maxAttachments     = 5
	maxAttachmentBytes = 20 << 20
	// MaxImageBytes and maxImagePixels are Bedrock's limits, the lowest among the providers.
	MaxImageBytes  = 3_750_000
	maxImagePixels = 8000
)

// cleanResult makes a result fit to log and to show to a model.
func (s *Session) cleanResult(r mcp.Result) conversation.ToolReturned {
	out := conversation.Result{
		IsError:  r.IsError,
		Progress: s.shortLine(r.Progress),
	}
	var notes string
	for i, img := range r.Images {
		// Checking stops after twice the limit, even if most of the images were unusable.
		if len(out.Files) == maxImages || i == 2*maxImages {
			notes += fmt.Sprintf("\n\n[Left out: %d more images. A result has at most %d.]", len(r.Images)-i, maxImages)
			break
		}
		if f, err := s.imageFile(i+1, img); err != nil {
			notes += fmt.Sprintf("\n\n[Left out: image %d, which %v.]", i+1, err)
		} else {
			out.Files = append(out.Files, f)
		}
	}
	var attach []model.File
	for _, f := range r.Files {
		name := cmp.Or(s.shortLine(f.Name), "file")
		if len(attach) == maxAttachments || len(f.Data) == 0 || len(f.Data) > maxAttachmentBytes {
			notes += fmt.Sprintf("\n\n[Not attached: %q. A result has at most %d files, of 1 to %d bytes.]",
				name, maxAttachments, maxAttachmentBytes)
			continue
		}
		notes += fmt.Sprintf("\n\n[Attached in the thread: %q.]", name)
		attach = append(attach, model.File{Name: name, Data: []byte(s.opts.Secrets.RedactKnown(string(f.Data)))})
	}
	out.Text = s.fit(r.Text, notes)
	out.FilesDigest = contentDigest(out.Files)
	return conversation.ToolReturned{Result: out, Attach: attach, Started: r.Started && !r.IsError}
}

func (s *Session) shortLine(text string) string {
	return clip.End(strings.Join(strings.Fields(s.clean(text)), " "), maxProgressBytes)
}

func contentDigest(files []model.File) string {
	if len(files) == 0 {
		return ""
	}
	var sums []any
	for _, file := range files {
		sums = append(sums, sha256.Sum256(file.Data))
	}
	return ident.Digest(sums...)
}

// fit cuts a result's text to the limit. Secrets are removed first, or the cut could leave half of one.
func (s *Session) fit(text, notes string) string {
	text = s.clean(text)
	if limit := s.agent.Limits.ToolResultBytes; len(text)+len(notes) > limit {
		notes = fmt.Sprintf("\n\n[Cut off here: the whole result has %d bytes, and the limit is %d. "+
			"If you need the rest, ask for less at a time.]", len(text), limit) + notes
		text = clip.Prefix(text, limit-len(notes))
	}
	if strings.TrimSpace(text+notes) == "" {
		return "[The tool returned no text.]"
	}
	return text + notes
}

// ImageType checks an image, since one that a provider refuses would fail every later request. Its error has no
// subject, as in "is over 8000 pixels on a side".
func ImageType(data []byte) (mediaType string, err error) {
	c, format, err := image.DecodeConfig(bytes.NewReader(data))
	switch {
	case err != nil || !strings.Contains("png jpeg gif webp", format) || min(c.Width, c.Height) == 0:
		return "", errors.New("is not a PNG, JPEG, GIF or WebP file")
	case len(data) > MaxImageBytes:
		return "", fmt.Errorf("is over %d bytes", MaxImageBytes)
	case max(c.Width, c.Height) > maxImagePixels:
		return "", fmt.Errorf("is over %d pixels on a side", maxImagePixels)
	}
	return "image/" + format, nil
}

func (s *Session) imageFile(n int, img tool.Image) (model.File, error) {
	mediaType, err := ImageType(img.Data)
	name := cmp.Or(clip.End(s.clean(img.Name), maxProgressBytes),
		fmt.Sprintf("image-%d.%s", n, strings.TrimPrefix(mediaType, "image/")))
	return model.File{Name: name, MediaType: mediaType, Data: img.Data}, err
}

// clean returns valid UTF-8 without the secrets that we hold.
func (s *Session) clean(text string) string {
	return strings.ToValidUTF8(s.opts.Secrets.RedactKnown(text), "\uFFFD")
}

// errorText is an error as one bounded line, without anything that looks like a secret.
func (s *Session) errorText(err error) string {
	return clip.End(s.clean(strings.ReplaceAll(s.opts.Secrets.Redact(err.Error()), "\n", "; ")), maxErrorBytes)
}
