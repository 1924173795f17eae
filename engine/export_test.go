package engine

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

func init() { haste, protocol.FirstPause = 20, 20*time.Millisecond }
