package console

import (
	"cmp"
	"errors"
	"html/template"
	"net/http"
	"net/url"
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/lib/prose"
	"github.com/holdpoint/holdpoint/internal/store"
)

// zoneCookie is where zone.js puts the browser's time zone.
const zoneCookie = "holdpoint_zone"

// chosenZones has, by user, the zone chosen on the Account page. It changes no record, so it is not in the log.
const chosenZones store.Notes[string] = "zone"

// browserZone is UTC if the browser has named no zone that we know.
func browserZone(r *http.Request) *time.Location {
	cookie, err := r.Cookie(zoneCookie)
	if err != nil {
		return time.UTC
	}
	zone, _ := period.Zone(cookie.Value)
	return cmp.Or(zone, time.UTC)
}

// chosenZone is nil unless the visitor has chosen one.
func (c *console) chosenZone(v *visit) (*time.Location, error) {
	name, err := chosenZones.Get(v.Context(), c.Store.Reader, v.account.User)
	if errors.Is(err, store.ErrNotFound) {
		return nil, nil //nolint:nilnil // choosing none is the default
	}
	if err != nil {
		return nil, err
	}
	zone, _ := period.Zone(*name)
	return zone, nil
}

// zone is the visitor's own time zone.
func (v *visit) zone() *time.Location {
	if v.chosenZone != nil {
		return v.chosenZone
	}
	return browserZone(v.Request)
}

// pageZone is the zone of the times on a page. That of a period comes first, so that what is listed
// for a day bears that day's date.
func (v *visit) pageZone() *time.Location {
	if zone, err := period.Zone(v.typed("zone")); err == nil {
		return zone
	}
	return v.zone()
}

func (c *console) chooseZone(v *visit) error {
	name := v.typed("own_zone")
	if _, err := period.Zone(name); name != "" && err != nil {
		return problem{http.StatusBadRequest, "Time zone not understood", sentence(err.Error())}
	}
	err := c.Store.Update(func(tx *store.Tx) error {
		if name == "" {
			chosenZones.Delete(tx, v.account.User)
		} else {
			chosenZones.Put(tx, v.account.User, name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	return v.done("/account", "Your time zone is saved.", "")
}

// zoneChoice is the form in which someone chooses their zone.
type zoneChoice struct {
	Chosen  bool
	Typed   string
	Browser string
}

func (v *visit) zoneChoice() zoneChoice {
	choice := zoneChoice{Chosen: v.chosenZone != nil, Browser: browserZone(v.Request).String()}
	if choice.Chosen {
		choice.Typed = v.chosenZone.String()
	}
	return choice
}

// timeFunctions are the template functions that follow a page's zone.
func timeFunctions(zone *time.Location) template.FuncMap {
	return template.FuncMap{
		"zone": zone.String,
		"when": func(t time.Time) template.HTML { return when(t, zone) },
		"date": func(t time.Time) string { return t.In(zone).Format(time.DateOnly) },
		// told is text for a sentence that Holdpoint wrote. It is not for an agent's text, or for a frozen document.
		"told": func(sentence string) template.HTML { return text(prose.InZone(sentence, zone)) },
	}
}

// when shows a time to the second. The JSON has it in full.
func when(t time.Time, zone *time.Location) template.HTML {
	if t.IsZero() {
		return "not known"
	}
	start := `<time datetime="` + t.UTC().Format("2006-01-02T15:04:05.000Z") + `" title="` + prose.UTC(t) + `">`
	clock, name := t.In(zone).Format(time.DateTime), template.HTMLEscapeString(prose.Zone(t.In(zone)))
	return template.HTML(start + `<span>` + clock + `</span> <span>` + name + `</span></time>`) // a line may break between them
}

// dateField is the type of input that can show what was typed as a date.
func dateField(typed string) string {
	if _, err := time.Parse(time.DateOnly, typed); typed != "" && err != nil {
		return "text"
	}
	return "date"
}

// day returns the last second of a typed date in the visitor's zone. It is zero if no date was typed.
func (v *visit) day(name string) (time.Time, error) {
	if v.typed(name) == "" {
		return time.Time{}, nil
	}
	p, err := period.Parse("", v.typed(name), v.zone().String())
	if isDate := len(v.typed(name)) == len(time.DateOnly); err != nil || !isDate {
		return time.Time{}, problem{http.StatusBadRequest, "Date not understood", "Write a date as in 2027-01-31."}
	}
	return p.Until.Add(-time.Second).UTC(), nil
}

// moment returns a field for identity.ParseMoment, which would take a date to be in UTC.
func (v *visit) moment(name string) string {
	if end, err := v.day(name); err == nil && !end.IsZero() {
		return end.Format(time.RFC3339)
	}
	return v.typed(name)
}

// carriedPeriod is the query by which links to other pages of evidence keep the period that this one is about.
func (v *visit) carriedPeriod(page string) string {
	names := []string{"from", "to", "zone", "workflow"}
	if page == "dashboard" || page == "figures" {
		names = append(names, "at")
	} else if v.typed("from")+v.typed("to") == "" {
		return ""
	}
	carried := url.Values{}
	for _, name := range names {
		if v.typed(name) != "" {
			carried.Set(name, v.typed(name))
		}
	}
	if len(carried) == 0 {
		return ""
	}
	return "?" + carried.Encode()
}
