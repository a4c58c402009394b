package env

import (
	"io"
	"log/slog"

	"github.com/baton-agent/baton/pkg/internal/secrets"
)

// NewLog returns a JSON log that redacts secrets from every string and error.
func NewLog(out io.Writer, vault *secrets.Vault) *slog.Logger {
	return slog.New(slog.NewJSONHandler(out, &slog.HandlerOptions{
		ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			switch v := a.Value.Any().(type) {
			case string:
				a.Value = slog.StringValue(vault.Redact(v))
			case error:
				a.Value = slog.StringValue(vault.Redact(v.Error()))
			}
			return a
		},
	}))
}
