package main

import (
	"context"
	"errors"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

type pricesCommand struct {
	List pricesListCommand `cmd:"" default:"withargs" help:"List the prices, earliest first."`
	Set  pricesSetCommand  `cmd:"" help:"Record the prices that hold from a date on. A later entry for the same date corrects them."`
}

type pricesListCommand struct{ dataFlags }

func (c *pricesListCommand) Run(ctx context.Context) error {
	return c.withStore(ctx, func(s *store.Store) error { return listPrices(ctx, s) })
}

func listPrices(ctx context.Context, s *store.Store) error {
	return s.View(ctx, func(r store.Reader) error {
		now, err := r.At(ctx, 0)
		if err != nil {
			return err
		}
		schedule, err := report.Schedule(ctx, now)
		const line = "%-23s  %12s  %14s  %s"
		show(line, "FROM", "SESSION-HOUR", "1,000 SEARCHES", "SOURCE")
		for _, p := range schedule {
			from := "the start"
			if !p.From.IsZero() {
				from = p.From.Format("2006-01-02 15:04 -07:00")
			}
			show(line, from, report.Price(p.SessionHour), report.Price(p.Searches), visible.Line(p.Source))
		}
		return err
	})
}

type pricesSetCommand struct {
	dataFlags
	From        string  `required:"" placeholder:"WHEN" help:"The first month (2027-01) or day (2027-01-15), or a time with its offset."`
	Zone        string  `env:"HOLDPOINT_ZONE" placeholder:"ZONE" help:"@prices_zone"`
	SessionHour float64 `required:"" placeholder:"USD" help:"The price of an hour in which a session runs."`
	Searches    float64 `required:"" placeholder:"USD" help:"The price of 1,000 web searches."`
	Source      string  `required:"" placeholder:"TEXT" help:"Where the prices come from, such as a contract."`
}

func (c *pricesSetCommand) Run(ctx context.Context) error {
	p, err := periodFlags{From: c.From, Zone: c.Zone}.period()
	if err != nil {
		return err
	}
	return c.withStore(ctx, func(s *store.Store) error {
		err := gate.New(s).SetPrices(service.Prices{From: p.From, SessionHour: c.SessionHour, Searches: c.Searches, Source: c.Source})
		if _, refused := errors.AsType[authority.Refusal](err); refused {
			return usageError{err}
		}
		if err != nil {
			return err
		}
		return listPrices(ctx, s)
	})
}
