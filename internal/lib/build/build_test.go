package build

import (
	"runtime/debug"
	"testing"
)

func TestAChangedCheckoutAndAReplacedSDKShow(t *testing.T) {
	id := describe(&debug.BuildInfo{
		Main: debug.Module{Version: "v1.2.3+dirty"},
		Deps: []*debug.Module{
			{Path: "example.org/other", Version: "v9.0.0"}, {Path: sdk + "/v2", Version: "v2.27.0", Replace: &debug.Module{Path: "../sdk"}},
		},
		Settings: []debug.BuildSetting{{Key: "vcs.revision", Value: "abc123"}, {Key: "vcs.modified", Value: "true"}},
	})
	if id.Version != "v1.2.3+dirty" || id.Source() != "abc123, with changes that were not committed" ||
		id.SDK != "v2.27.0, replaced by ../sdk" {
		t.Errorf("got %+v", id)
	}
	if got := describe(new(debug.BuildInfo)).Source(); got != "not recorded" {
		t.Errorf("with no revision, the source is %q", got)
	}
}
