package secret

import (
	"context"
	"log/slog"
)

// Logger returns a logger that writes to log with the credentials masked. An error can quote what
// the platform sent.
func Logger(log *slog.Logger) *slog.Logger { return slog.New(maskingHandler{log.Handler()}) }

type maskingHandler struct{ slog.Handler }

func (h maskingHandler) Handle(ctx context.Context, r slog.Record) error {
	masked := slog.NewRecord(r.Time, r.Level, Mask(r.Message), r.PC)
	for a := range r.Attrs {
		masked.AddAttrs(maskAttr(a))
	}
	return h.Handler.Handle(ctx, masked)
}

func (h maskingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	var masked []slog.Attr
	for _, a := range attrs {
		masked = append(masked, maskAttr(a))
	}
	return maskingHandler{h.Handler.WithAttrs(masked)}
}

func (h maskingHandler) WithGroup(name string) slog.Handler {
	return maskingHandler{h.Handler.WithGroup(name)}
}

func maskAttr(a slog.Attr) slog.Attr {
	text := a.Value.Resolve().String()
	if !Contains(text) {
		return a
	}
	return slog.String(a.Key, Mask(text))
}
