package api

import (
	"cmp"
	"io"
	"net/http"
	"reflect"
	"slices"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/lib/visible"
	"github.com/holdpoint/holdpoint/internal/rules/verdict"
	"github.com/holdpoint/holdpoint/internal/view/dossier"
	"github.com/holdpoint/holdpoint/internal/view/feed"
	"github.com/holdpoint/holdpoint/internal/view/replay"
)

func settings() huma.Config {
	return huma.Config{
		OpenAPI:       newDocument(),
		Formats:       map[string]huma.Format{"application/json": format, "json": format},
		DefaultFormat: "application/json",
		Transformers:  []huma.Transformer{withoutValues},
		// A mistyped filter must not pass for an answer about all calls.
		RejectUnknownQueryParameters: true,
	}
}

var format = huma.Format{
	Marshal: func(w io.Writer, v any) error {
		encoded, err := visible.JSON(v)
		if err != nil {
			return err
		}
		_, err = w.Write(encoded)
		return err
	},
	Unmarshal: func(data []byte, v any) error { return json.Unmarshal(data, v) },
}

// withoutValues keeps an error from quoting the request, which may hold a password.
func withoutValues(_ huma.Context, _ string, v any) (any, error) {
	if problem, ok := v.(*huma.ErrorModel); ok {
		for _, detail := range problem.Errors {
			detail.Value = nil
		}
	}
	return v, nil
}

// requirement is how a verdict.Requirement spells itself in JSON.
type requirement struct {
	Rule       string             `json:"rule,omitzero"`
	Approvers  []verdict.Approver `json:"approvers,omitzero"`
	Overdue    string             `json:"overdue,omitzero" example:"1h0m0s"`
	EscalateTo string             `json:"escalate_to,omitzero"`
	Expire     string             `json:"expire,omitzero" example:"24h0m0s"`
}

// These describe the types whose values the code lists.
type (
	classes string
	states  string
	causes  string
	acts    string
)

func (classes) Schema(huma.Registry) *huma.Schema {
	return enum(append(slices.Clone(call.Classes), call.Ungated, call.NoPermission))
}
func (states) Schema(huma.Registry) *huma.Schema { return enum(call.States) }
func (causes) Schema(huma.Registry) *huma.Schema { return enum(call.Causes) }
func (acts) Schema(huma.Registry) *huma.Schema   { return enum(evidence.Acts) }

func enum[T ~string](values []T) *huma.Schema {
	return &huma.Schema{Type: huma.TypeString, Enum: mapped(values, func(v T) any { return string(v) })}
}

// schemaNames has the types whose schemas are not named as they are in Go.
var schemaNames = map[reflect.Type]string{
	reflect.TypeFor[call.Claim]():         "WorkerClaim",
	reflect.TypeFor[call.Grant]():         "WorkerGrant",
	reflect.TypeFor[dossier.RecordLink](): "Touch",
	reflect.TypeFor[dossier.Report]():     "WorkerReport",
	reflect.TypeFor[feed.Line]():          "FeedLine",
	reflect.TypeFor[replay.Change]():      "ReplayChange",
	reflect.TypeFor[replay.Summary]():     "Replayed",
	reflect.TypeFor[replay.Verdict]():     "ReplayVerdict",
	reflect.TypeFor[service.Stop]():       "ActiveStop",
	reflect.TypeFor[service.RoleGrant]():  "Grant",
}

func schemaName(t reflect.Type, hint string) string {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	return cmp.Or(schemaNames[t], huma.DefaultSchemaNamer(t, hint))
}

// newDocument returns the OpenAPI document, to which each operation adds itself.
func newDocument() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[verdict.Requirement](), reflect.TypeFor[requirement]())
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[map[string]any]())
	schemas.RegisterTypeAlias(reflect.TypeFor[call.Class](), reflect.TypeFor[classes]())
	schemas.RegisterTypeAlias(reflect.TypeFor[call.State](), reflect.TypeFor[states]())
	schemas.RegisterTypeAlias(reflect.TypeFor[call.Cause](), reflect.TypeFor[causes]())
	schemas.RegisterTypeAlias(reflect.TypeFor[evidence.Act](), reflect.TypeFor[acts]())
	return &huma.OpenAPI{
		Info: &huma.Info{
			Title:       "Holdpoint",
			Version:     "1",
			Description: "The tool calls that Holdpoint has recorded, their evidence, and what people do about them.",
		},
		Security: []map[string][]string{{"bearer": {}}},
		Components: &huma.Components{
			Schemas: schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{
				"bearer":   {Type: "http", Scheme: "bearer", Description: "A program's token, or the secret of a person's sign-in."},
				"password": {Type: "http", Scheme: "basic", Description: "Only for signing in."},
			},
		},
	}
}

// serveDocument serves the document as it stands now. huma's own route would add three more forms of
// it, and fills its cache without a lock.
func serveDocument(api huma.API) http.Handler {
	document, err := api.OpenAPI().MarshalJSON()
	if err != nil {
		panic(err) // the document follows from the code alone
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document) // it fails only if the client has gone
	})
}
