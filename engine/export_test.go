package engine

import (
	"time"

	"github.com/holdpoint/holdpoint/internal/lib/protocol"
)

func init() { timeScale, protocol.FirstPause = 20, 20*time.Millisecond }
