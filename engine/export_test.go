package engine

import (
	"time"

	"github.com/holdpoint/holdpointinternal/lib/protocol"
)

func init() { haste, protocol.FirstPause = 20, 20*time.Millisecond }
