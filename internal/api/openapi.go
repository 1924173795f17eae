package api

import (
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/holdpoint/holdpoint/internal/policy"
)

// requirement is how a policy.Requirement spells itself in JSON.
type requirement struct {
	Rule       string            `json:"rule,omitzero"`
	Approvers  []policy.Approver `json:"approvers,omitzero"`
	Overdue    string            `json:"overdue,omitzero" example:"1h0m0s"`
	EscalateTo string            `json:"escalate_to,omitzero"`
	Expire     string            `json:"expire,omitzero" example:"24h0m0s"`
}

// description returns the OpenAPI document, to which each operation adds itself.
func description() *huma.OpenAPI {
	schemas := huma.NewMapRegistry("#/components/schemas/", huma.DefaultSchemaNamer)
	schemas.RegisterTypeAlias(reflect.TypeFor[policy.Requirement](), reflect.TypeFor[requirement]())
	schemas.RegisterTypeAlias(reflect.TypeFor[jsontext.Value](), reflect.TypeFor[map[string]any]())
	return &huma.OpenAPI{
		Info:     &huma.Info{Title: "Holdpoint", Version: "1", Description: "The tool calls that Holdpoint has recorded, and their evidence."},
		Security: []map[string][]string{{"token": {}}},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
}

// describe serves the document as it stands now. huma's own route would add three more forms of
// it, and fills its cache without a lock.
func describe(api huma.API) http.Handler {
	document, err := api.OpenAPI().MarshalJSON()
	if err != nil {
		panic(err) // the document follows from the code alone
	}
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document) // it fails only if the client has gone
	})
}
