package provider

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const maxRetryAfter = 24 * time.Hour

// fault is what a service said about a failure, before or in the middle of a stream.
type fault struct {
	// codes are the service's names for the failure, the most specific first.
	codes []string
	// status is zero in mid-stream, unless the event names one.
	status     int
	message    string
	requestID  string
	retryAfter time.Duration
}

func (f *fault) Error() string {
	labels := slices.Clone(f.codes)
	if f.status != 0 {
		labels = slices.Insert(labels, 0, fmt.Sprintf("HTTP %d", f.status))
	}
	if f.requestID != "" {
		labels = append(labels, "request "+f.requestID)
	}
	if len(labels) == 0 {
		return f.message
	}
	return strings.Join(labels, ", ") + ": " + f.message
}

// errorBody covers the shapes that services and gateways give an error. Any field may have any type.
type errorBody struct {
	Error   json.RawMessage `json:"error"`
	Code    any             `json:"code"`
	Type    string          `json:"type"`
	AWSType string          `json:"__type"`
	Message string          `json:"message"`
	Details struct {
		Code string `json:"error_code"`
	} `json:"details"`
}

// parseFault reads an error response's body or an error event's data.
func parseFault(data []byte) *fault {
	var outer, inner errorBody
	// A field of an unexpected type is left empty, and the others are still read.
	_ = json.Unmarshal(data, &outer)
	body := outer
	if json.Unmarshal(outer.Error, &inner.Message) == nil {
		body.Message = cmp.Or(outer.Message, inner.Message)
	} else if len(outer.Error) > 0 {
		_ = json.Unmarshal(outer.Error, &inner)
		body = inner
	}
	f := &fault{message: cmp.Or(body.Message, strings.TrimSpace(string(data)))}
	f.addCode(body.Details.Code)
	if body.Code != nil {
		f.addCode(fmt.Sprint(body.Code))
	}
	f.addCode(body.Type)
	f.addCode(awsCode(body.AWSType))
	return f
}

// addCode adds a name for the failure. A number is taken as the HTTP status, which is how gateways use the field.
func (f *fault) addCode(code string) {
	if n, err := strconv.Atoi(code); err == nil && n >= 400 && n < 600 {
		f.status = n
	} else if code != "" && code != "error" && !slices.Contains(f.codes, code) {
		f.codes = append(f.codes, code)
	}
}

// awsCode returns the Name in "namespace#Name:url".
func awsCode(s string) string {
	s, _, _ = strings.Cut(s, ":")
	return s[strings.LastIndex(s, "#")+1:]
}

func responseFault(resp *http.Response, body []byte, now time.Time) *fault {
	f := parseFault(body)
	h := resp.Header
	f.addCode(awsCode(h.Get("X-Amzn-Errortype")))
	if resp.StatusCode != http.StatusOK || f.status == 0 {
		f.status = resp.StatusCode
	}
	f.requestID = cmp.Or(h.Get("Request-Id"), h.Get("X-Request-Id"), h.Get("X-Amzn-Requestid"))
	f.retryAfter = retryAfter(h, now)
	return f
}

func retryAfter(h http.Header, now time.Time) time.Duration {
	var seconds float64
	if ms, err := strconv.ParseFloat(h.Get("Retry-After-Ms"), 64); err == nil {
		seconds = ms / 1000
	} else if s, err := strconv.ParseFloat(h.Get("Retry-After"), 64); err == nil {
		seconds = s
	} else if at, err := http.ParseTime(h.Get("Retry-After")); err == nil {
		// The date is on the service's clock, which may differ from ours.
		if date, err := http.ParseTime(h.Get("Date")); err == nil {
			now = date
		}
		seconds = at.Sub(now).Seconds()
	}
	if seconds > 0 {
		return time.Duration(min(seconds, maxRetryAfter.Seconds()) * float64(time.Second))
	}
	return 0
}
