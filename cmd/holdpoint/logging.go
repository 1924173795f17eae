package main

import (
	"log/slog"
	"os"

	"github.com/holdpoint/holdpoint/internal/lib/secret"
)

// logFlags belong to the commands that run unattended.
type logFlags struct {
	LogFormat string     `env:"HOLDPOINT_LOG_FORMAT" enum:"text,json" default:"text" placeholder:"FORMAT" help:"@log_format"`
	LogLevel  slog.Level `env:"HOLDPOINT_LOG_LEVEL" default:"info" placeholder:"LEVEL" help:"@log_level"`
}

// withLogger calls run with the logger. In a JSON log the error that ends the command is a record too,
// so that every line can be parsed.
func (f logFlags) withLogger(run func(*slog.Logger) error) error {
	options := &slog.HandlerOptions{Level: f.LogLevel}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, options)
	if f.LogFormat == "json" {
		handler = slog.NewJSONHandler(os.Stderr, options)
	}
	log := secret.Logger(slog.New(handler))
	slog.SetDefault(log) // for the store, which tells of an upgrade
	err := run(log)
	if err != nil && f.LogFormat == "json" {
		log.Error("holdpoint has failed", "error", err)
		os.Exit(exitFailed)
	}
	return err
}
