package lambda

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/aws/aws-lambda-go/events"
)

var errNotHTTP = errors.New("the handler's answer is not an HTTP response")

// readURLEvent reports false if it has refused the request.
func readURLEvent(w http.ResponseWriter, r *http.Request) ([]byte, bool) {
	body, err := io.ReadAll(io.LimitReader(r.Body, MaxPayload+1))
	if err != nil {
		http.Error(w, "the request's body could not be read", http.StatusBadRequest)
		return nil, false
	}
	event, err := json.Marshal(urlEvent(r, body))
	if err != nil || len(event) > MaxPayload {
		http.Error(w,
			fmt.Sprintf("Lambda takes requests of up to %d bytes", MaxPayload), http.StatusRequestEntityTooLarge)
		return nil, false
	}
	return event, true
}

// ServeHTTP is a buffered function URL.
func (f *Function) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	event, ok := readURLEvent(w, r)
	if !ok {
		return
	}
	response, err := f.Invoke(r.Context(), event)
	if err == nil {
		err = writeURLResponse(w, response)
	}
	if err != nil {
		http.Error(w, fmt.Sprintf("%s: %v", f.spec.Name, err), http.StatusBadGateway)
	}
}

func urlEvent(r *http.Request, body []byte) events.LambdaFunctionURLRequest {
	source, _, _ := net.SplitHostPort(r.RemoteAddr)
	event := events.LambdaFunctionURLRequest{
		Version:               "2.0",
		RawPath:               r.URL.EscapedPath(),
		RawQueryString:        r.URL.RawQuery,
		Headers:               map[string]string{"host": r.Host},
		QueryStringParameters: map[string]string{},
		Body:                  string(body),
		RequestContext: events.LambdaFunctionURLRequestContext{
			DomainName: r.Host,
			TimeEpoch:  time.Now().UnixMilli(),
			HTTP: events.LambdaFunctionURLRequestContextHTTPDescription{
				Method: r.Method, Path: r.URL.Path, Protocol: r.Proto, SourceIP: source, UserAgent: r.UserAgent(),
			},
		},
	}
	for name, values := range r.Header {
		event.Headers[strings.ToLower(name)] = strings.Join(values, ",")
	}
	for name, values := range r.URL.Query() {
		event.QueryStringParameters[name] = strings.Join(values, ",")
	}
	// Lambda encodes every body that is not text, and does not count a form as text.
	kind := r.Header.Get("Content-Type")
	text := strings.HasPrefix(kind, "text/") || strings.HasPrefix(kind, "application/json")
	if len(body) > 0 && (!text || !utf8.Valid(body)) {
		event.Body = base64.StdEncoding.EncodeToString(body)
		event.IsBase64Encoded = true
	}
	return event
}

func writeURLResponse(w http.ResponseWriter, raw []byte) error {
	var response events.LambdaFunctionURLResponse
	err := json.Unmarshal(raw, &response)
	body := []byte(response.Body)
	if err == nil && response.IsBase64Encoded {
		body, err = base64.StdEncoding.DecodeString(response.Body)
	}
	if err != nil || response.StatusCode < 200 || response.StatusCode > 599 {
		return errNotHTTP
	}
	for name, value := range response.Headers {
		w.Header().Set(name, value)
	}
	w.Header()["Set-Cookie"] = response.Cookies
	w.WriteHeader(response.StatusCode)
	_, _ = w.Write(body) // It fails only if the client has left.
	return nil
}
