package emulator

import (
	"context"
	"encoding/xml"
	"net/http"
	"net/url"
	"strings"
)

// objectRecorder knows S3's PutObject, DeleteObject and DeleteObjects, and returns nil for any other request.
func (f *front) objectRecorder(r request) recorder {
	u, err := url.ParseRequestURI(r.URI)
	if err != nil {
		return nil
	}
	bucket, key, _ := strings.Cut(strings.TrimPrefix(u.Path, "/"), "/")
	query := u.Query()
	query.Del("x-id") // The SDK adds this, and it changes nothing.
	wholeObject := key != "" && len(query) == 0
	copies := r.Header.Get("X-Amz-Copy-Source") != ""
	switch {
	case r.Method == http.MethodPut && wholeObject && !copies:
		return func(context.Context, request, response) error { return f.recordPut(u.Path, r) }
	case r.Method == http.MethodDelete && wholeObject:
		return func(context.Context, request, response) error { return f.recordDeletion(u.Path) }
	case r.Method == http.MethodPost && key == "" && query.Has("delete"):
		return func(context.Context, request, response) error { return f.recordDeletions(bucket, r) }
	}
	return nil
}

func (f *front) recordPut(path string, r request) error {
	r.Header = r.Header.Clone()
	// A condition was met when the object was written, and would not be met a second time.
	for _, name := range []string{"If-Match", "If-None-Match", "Authorization", "X-Amz-Security-Token"} {
		r.Header.Del(name)
	}
	return f.journal.keep("object "+path, r)
}

func (f *front) recordDeletion(path string) error {
	return f.journal.keep("object "+path, request{Method: http.MethodDelete, URI: (&url.URL{Path: path}).EscapedPath()})
}

func (f *front) recordDeletions(bucket string, r request) error {
	var input struct {
		Keys []string `xml:"Object>Key"`
	}
	if err := xml.Unmarshal(r.Body, &input); err != nil {
		return err
	}
	for _, key := range input.Keys {
		if err := f.recordDeletion("/" + bucket + "/" + key); err != nil {
			return err
		}
	}
	return nil
}
