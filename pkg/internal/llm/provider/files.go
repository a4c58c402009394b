package provider

import (
	"bytes"
	"fmt"
	"html"
	"image"
	_ "image/gif" // For image.DecodeConfig, as are the next two.
	_ "image/jpeg"
	_ "image/png"
	"net/http"
	"slices"

	"github.com/baton-agent/baton/pkg/model"
)

const (
	pdf = "application/pdf"
	// maxImageSide is Claude's limit in pixels.
	maxImageSide = 8000
)

// fileLimits says how large a file may be, and how many a request may hold.
type fileLimits struct{ imageBytes, pdfBytes, images, pdfs int }

// fitFiles puts a note in place of each file that the service would refuse, and would go on refusing in every later
// call. It reports whether a file was left out for a newer one, which changes the start of the prompt.
func fitFiles(messages []model.Message, limits fileLimits) (rewritten bool) {
	images, pdfs := 0, 0
	for _, p := range slices.Backward(slices.Collect(parts(messages))) {
		if p.File == nil {
			continue
		}
		f := *p.File
		f.MediaType = http.DetectContentType(f.Data) // The services check the label against the content.
		count, maxCount, maxBytes := &images, limits.images, limits.imageBytes
		if f.MediaType == pdf {
			count, maxCount, maxBytes = &pdfs, limits.pdfs, limits.pdfBytes
		}
		var why string
		switch {
		case !slices.Contains([]string{pdf, "image/png", "image/jpeg", "image/gif", "image/webp"}, f.MediaType):
			why = "it is not a PNG, JPEG, GIF, WebP or PDF"
		case len(f.Data) > maxBytes || longestSide(f.Data) > maxImageSide:
			why = "it is too large for this model"
		case *count == maxCount:
			why = "there are too many newer files"
			rewritten = true
		default:
			*count++
			p.File = &f
			continue
		}
		*p = model.Part{Text: fmt.Sprintf("<note>The file %q is left out: %s.</note>", html.EscapeString(f.Name), why)}
	}
	return rewritten
}

// longestSide reads only the header, and is 0 for a WebP or a PDF.
func longestSide(data []byte) int {
	config, _, _ := image.DecodeConfig(bytes.NewReader(data))
	return max(config.Width, config.Height)
}
