package console

import (
	"net/http"
	"strings"

	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
	"github.com/holdpoint/holdpoint/internal/view/policies"
)

type agentsPage struct {
	Rows  []*inspect.Configuration
	Pager pager
}

func (c *console) agents(v *visit) error {
	var page agentsPage
	err := c.Store.View(v.Context(), func(r store.Reader) error {
		p, err := policies.Present(v.Context(), r)
		if err != nil {
			return err
		}
		all, total, err := inspect.Recorded(v.Context(), r, p, v.page())
		page = agentsPage{all, v.pager(total)}
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "agents", page)
}

func (c *console) agent(v *visit) error {
	var page *inspect.Configuration
	err := c.Store.View(v.Context(), func(r store.Reader) error {
		p, err := policies.Present(v.Context(), r)
		if err != nil {
			return err
		}
		page, err = inspect.RecordedAs(v.Context(), r, p, v.PathValue("hash"))
		return err
	})
	if err != nil {
		return err
	}
	return c.render(v, http.StatusOK, "agent", page)
}

var standings = map[inspect.Standing]badge{
	inspect.NotCompared: {Label: "Not compared", Tone: info},
	inspect.Unpinned:    {Label: "No baseline", Tone: info},
	inspect.Approved:    {Label: "Approved", Tone: good},
	inspect.Drifted:     {Label: "Drifted", Tone: bad},
}

func effect(r inspect.Row) badge {
	b := badge{Label: strings.ToUpper(r.Effect()[:1]) + r.Effect()[1:], Tone: info}
	if r.Unasked() {
		b.Tone = warn
	} else if r.Enabled {
		b.Tone = good
	}
	return b
}

var findings = map[inspect.Kind]string{
	inspect.RunsUnasked:     "Does not ask",
	inspect.ReservedEnabled: "Reserved tool enabled",
	inspect.UngatedCustom:   "Ungated custom tool",
	inspect.OpenRoute:       "Open route",
	inspect.NoDomainLimits:  "No domain limits",
	inspect.UnknownTool:     "Unknown tool",
	inspect.UnreadRoster:    "Unread roster",
	inspect.AroundGateway:   "Around the gateway",
	inspect.UnreadList:      "Unread list of tools",
	inspect.Drift:           "Drift",
}
