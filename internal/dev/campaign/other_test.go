//go:build !linux

package campaign

import (
	"testing"

	"github.com/holdpoint/holdpoint/internal/dev/storetest"
)

func TestCampaign(t *testing.T) { storetest.Missing(t, "Linux") }
