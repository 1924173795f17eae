package console

import (
	"context"
	"embed"
	"html/template"
	"io"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/cache"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/lib/secret"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/store"
	"github.com/holdpoint/holdpoint/internal/view/authority"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/inspect"
	"github.com/holdpoint/holdpoint/internal/view/report"
)

//go:embed templates
var templates embed.FS

// functions are those of the templates, beside timeFunctions.
var functions = template.FuncMap{
	// Untrusted text.
	"text":         text,
	"line":         line,
	"plain":        visible.Line,
	"raw":          func(r dossier.Raw) template.HTML { return text(string(r.Bytes())) },
	"wholeText":    wholeText,
	"wholeLine":    wholeLine,
	"opening":      opening,
	"preview":      preview,
	"timeline":     timelineOf,
	"speaker":      speaker,
	"lengthy":      lengthy,
	"changesFirst": changesFirst,

	// Our own words.
	"lower":           strings.ToLower,
	"dateField":       dateField,
	"count":           prose.Count,
	"needs":           needs,
	"judgement":       judgement,
	"escalation":      escalation,
	"action":          action,
	"bySystem":        func(user string) bool { return user == service.System },
	"howCountsDiffer": func() string { return report.HowCountsDiffer },
	"finding":         func(k inspect.Kind) string { return findings[k] },

	// Badges.
	"class":       classBadge,
	"effect":      effect,
	"outcome":     func(o dossier.Outcome) badge { return outcomes[o] },
	"baseline":    func(s inspect.Standing) badge { return standings[s] },
	"policyBadge": func(s dossier.PolicyStatus) badge { return policyBadges[s] },

	// Addresses.
	"callPath":    callPath,
	"sessionPath": sessionPath,
	"figurePath":  figurePath,
}

// pages holds the pages that have been shown. Each zone has its own, since a template's functions are fixed.
var pages = cache.New[[2]string, *template.Template](300)

// pageIn returns a template, by its file's name, within the layout.
func pageIn(zone *time.Location, name string) (*template.Template, error) {
	key := [2]string{zone.String(), name}
	if page, found := pages.Get(key); found {
		return page, nil
	}
	page, err := parsePage(zone, name)
	if err == nil {
		pages.Put(key, page)
	}
	return page, err
}

func parsePage(zone *time.Location, name string) (*template.Template, error) {
	layout := template.New("layout.html").Funcs(functions).Funcs(timeFunctions(zone))
	return layout.ParseFS(templates, "templates/shared/*.html", "templates/"+name+".html")
}

// frame is what the layout shows around a page.
type frame struct {
	Page   any
	Name   string
	Banner string
	Notice told      // what the last form did; may be empty
	Signed namedCall // the call that it was about, if any

	// The rest is set only for someone who is signed in.
	Account             *service.Account
	State               *service.State
	Refresh             string // the address of fresh copies of the live parts
	Session             string // the one that the page is about, if any
	Evidence            string // the tab of that section under which the page is, if any
	Period              string // the query that carries the page's period to the other tabs, if it has one
	OwnZone             string // the reader's, which a period's zone overrides
	CanOperate          bool
	Reach               service.Reach
	Shortening          bool // a first or shorter retention period waits to begin
	Adopted             bool // the proposed policy has an adoption that counts
	Warnings            []notice
	Working             map[int64][]*call.Session // by a stop's entry, its sessions that still run
	Waiting, Exceptions int
}

// evidenceTabs are the first segments of the addresses in the section Evidence.
var evidenceTabs = []string{"dashboard", "figures", "costs", "audits", "pilots", "criticality", "access", "export", "retention", "holds"}

// render writes a page whole or not at all, so that nobody signs below half an input.
func (c *console) render(v *visit, status int, name string, page any) error {
	if v.download != nil {
		return c.writePart(v, status, name, page)
	}
	f := frame{Page: page, Name: name, Banner: c.Banner, Account: v.account, Notice: v.takeNotice()}
	if v.account != nil {
		f.Refresh, f.Session = v.refreshPath(name), v.PathValue("session")
		f.Period, f.OwnZone = v.carriedPeriod(name), v.zone().String()
		f.Reach = v.reach()
		f.CanOperate = authority.CanOperate(v.account, c.Store.Now())
		if tab, _, _ := strings.Cut(v.URL.Path[1:], "/"); slices.Contains(evidenceTabs, tab) {
			f.Evidence = tab
		}
		if err := c.fill(v.Context(), &f); err != nil {
			return err
		}
	}
	layout, err := pageIn(v.pageZone(), name)
	if err != nil {
		return err
	}
	var html strings.Builder
	if err := layout.Execute(&html, f); err != nil {
		return err
	}
	// Links and attributes do not go through text or line. A signer's page has only ids in those.
	shown := v.stamp(html.String(), c.Store.Now())
	if !v.unmasked {
		shown = secret.Mask(shown)
	}
	v.w.Header().Set("Content-Type", "text/html; charset=utf-8")
	v.w.WriteHeader(status)
	_, _ = io.WriteString(v.w, shown) // it fails only if the browser has gone
	return nil
}

func (c *console) fill(ctx context.Context, f *frame) (err error) {
	_, f.Waiting, err = c.Store.Queue(ctx, store.Page{Limit: 1})
	if err != nil {
		return err
	}
	_, f.Exceptions, err = c.Store.Exceptions(ctx, store.ExceptionFilter{Open: true}, store.Page{Limit: 1})
	if err != nil {
		return err
	}
	f.State, err = c.Store.Service(ctx)
	if err != nil {
		return err
	}
	f.Working, err = gate.StillWorking(ctx, c.Store.Reader, f.State)
	if err != nil {
		return err
	}
	f.Adopted = f.State.Adoption(c.Store.Now()) != nil
	f.Signed, err = c.nameTold(ctx, f.Notice)
	if err != nil {
		return err
	}
	f.Shortening = f.State.Retention.Next.From.After(c.Store.Now())
	f.Warnings, err = c.warnings(ctx, f.State, f.Account)
	return err
}

func callPath(session, id string) string {
	return "/calls/" + url.PathEscape(session) + "/" + url.PathEscape(id)
}
