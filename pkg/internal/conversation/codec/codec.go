// Package codec turns what the core stores into JSON and back.
//
// Reading is strict. A field or a name that this release does not know was written by a newer one. Going on without
// it would drop it for good at the next checkpoint, so the reader gets [ErrNewer] and leaves the record as it is.
package codec

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The two reasons why something stored cannot be read.
var (
	ErrCorrupt = errors.New("corrupt record")
	ErrNewer   = errors.New("written by a newer release")
)

// Marshal leaves <, > and & unescaped, because chat text is full of them and storage is billed by the byte.
func Marshal(v any) ([]byte, error) {
	var buf bytes.Buffer
	encoder := json.NewEncoder(&buf)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(v); err != nil {
		return nil, fmt.Errorf("encode: %w", err)
	}
	return bytes.TrimSuffix(buf.Bytes(), []byte("\n")), nil
}

// Unmarshal reads one JSON value. Its errors match either [ErrCorrupt] or [ErrNewer].
func Unmarshal(data []byte, v any) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(v)
	switch {
	case err == nil && len(bytes.TrimSpace(data[decoder.InputOffset():])) > 0:
		return fmt.Errorf("%w: more follows its end", ErrCorrupt)
	case err == nil, errors.Is(err, ErrNewer), errors.Is(err, ErrCorrupt):
		return err
	case strings.HasPrefix(err.Error(), "json: unknown field"): // The library has no error type for this.
		return fmt.Errorf("%w: %.80s", ErrNewer, strings.TrimPrefix(err.Error(), "json: "))
	}
	return fmt.Errorf("%w: %w", ErrCorrupt, err)
}

// OneOf reads a name that must be empty or among the known ones. what says what it names, for the error.
func OneOf[T ~string](into *T, text []byte, what string, known ...T) error {
	name := T(text)
	if name != "" && !slices.Contains(known, name) {
		return fmt.Errorf("%w: %s %.40q", ErrNewer, what, name)
	}
	*into = name
	return nil
}
