package effect

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/baton-agent/baton/pkg/internal/conversation/mail"
	"github.com/baton-agent/baton/pkg/internal/surface/slack/webapi"
	"github.com/baton-agent/baton/pkg/internal/text/clip"
	"github.com/baton-agent/baton/pkg/internal/tools/toolbox"
	"github.com/baton-agent/baton/pkg/model"
)

const (
	// maxFiles is how many files one reading fetches.
	maxFiles = 10
	// maxPDF is Bedrock's limit, the lowest among the providers.
	maxPDF = 4_500_000
	// maxTextFile is what is fetched of a text file, and maxFileText what the model gets of it.
	maxTextFile = 5_000_000
	maxFileText = 100_000
)

// fetchAll returns the files that can be had, and a sentence for people about each of the others.
func (r *reader) fetchAll(ctx context.Context, files []mail.Attachment) (parts []model.Part, trouble []string) {
	for _, f := range files {
		f.Name = clip.Middle(strings.Join(strings.Fields(strings.ReplaceAll(f.Name, "`", "'")), " "), 200)
		if part, err := r.fetch(ctx, f); err != nil {
			trouble = append(trouble, fmt.Sprintf("I could not read the file `%s`: %v.", f.Name, err))
		} else {
			parts = append(parts, part)
		}
	}
	return parts, trouble
}

func (r *reader) fetch(ctx context.Context, f mail.Attachment) (model.Part, error) {
	family, _, _ := strings.Cut(f.MediaType, "/")
	image, pdf := family == "image" && path.Ext(f.Name) != ".svg", f.MediaType == "application/pdf"
	limit := maxTextFile
	if image {
		limit = toolbox.MaxImageBytes
	} else if pdf {
		limit = maxPDF
	}
	unreadable, tooLarge := errors.New("it is not an image, a PDF or text"), fmt.Errorf("it is over the limit of %g MB", float64(limit)/1e6)
	switch r.files++; {
	case r.bare:
		return model.Part{}, errors.New("reading it crashed or took too long")
	case r.files > maxFiles:
		return model.Part{}, fmt.Errorf("at most %d files are read at a time", maxFiles)
	case slices.Contains([]string{"audio", "video"}, family):
		return model.Part{}, unreadable
	case f.Size > limit:
		return model.Part{}, tooLarge
	case f.URL == "":
		return model.Part{}, errors.New("it is not one that Slack hands out")
	}
	data, err := r.Slack.Download(ctx, f.URL, limit)
	if mendable(err) {
		data, err = r.Slack.Download(ctx, f.URL, limit)
	}
	switch reason := webapi.Reason(err); {
	case reason == webapi.ReasonTooLarge:
		return model.Part{}, tooLarge
	case reason == webapi.ReasonForeignHost:
		return model.Part{}, errors.New("it is not stored in Slack")
	case reason == webapi.ReasonNoAccess:
		return model.Part{}, errors.New("there is no access to it")
	case err != nil:
		return model.Part{}, fmt.Errorf("the download failed (%s)", reason)
	case image || pdf:
		return r.keep(ctx, model.File{Name: f.Name, MediaType: f.MediaType, Data: data})
	}
	text, ok := asText(data)
	if !ok {
		return model.Part{}, unreadable
	}
	return model.Part{Text: fmt.Sprintf("[File %q]\n%s", f.Name, clip.Middle(r.Platform.Secrets.RedactKnown(text), maxFileText))}, nil
}

// keep checks a file before it is stored, since one that a provider refuses would fail the turn.
func (r *reader) keep(ctx context.Context, f model.File) (_ model.Part, err error) {
	if f.MediaType != "application/pdf" {
		if f.MediaType, err = toolbox.ImageType(f.Data); err != nil {
			return model.Part{}, fmt.Errorf("it %w", err)
		}
	} else if !bytes.Contains(f.Data[:min(len(f.Data), 1024)], []byte("%PDF-")) {
		return model.Part{}, errors.New("it is not a valid PDF")
	}
	if f, err = r.storeFile(ctx, f, r.at); err != nil {
		return model.Part{}, errors.New("it could not be stored")
	}
	return model.Part{File: &f}, nil
}

// asText reads UTF-8, UTF-16 with a byte order mark, or else Latin-1, which is what spreadsheets save.
func asText(data []byte) (string, bool) {
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || bytes.IndexByte(data, 0) >= 0 {
		return "", false
	}
	if utf8.Valid(data) {
		return string(data), true
	}
	runes := make([]rune, len(data))
	for i, b := range data {
		runes[i] = rune(b)
	}
	return string(runes), true
}
