package holdpoint

import "time"

func init() { haste, firstPause = 20, 20*time.Millisecond }
