package main

import (
	"github.com/holdpoint/holdpoint/internal/lib/build"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
)

type versionCommand struct {
	Format string `enum:"text,json" default:"text" help:"One of text and json."`
}

func (c *versionCommand) Run() error {
	id, err := build.Identify()
	if err != nil {
		return err
	}
	if c.Format == "json" {
		return showJSON(visible.JSON(struct {
			build.Identity
			StoreFormat int `json:"store_format"`
		}{id, store.Format}))
	}
	show("holdpoint %s", id.Version)
	show("  revision      %s", id.Source())
	show("  built with    %s for %s", id.Go, id.Platform)
	show("  platform SDK  %s", id.SDK)
	show("  store format  %d", store.Format)
	show("  SHA-256       %s", id.SHA256)
	return nil
}
