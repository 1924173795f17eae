package period

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Length is a length of time that can also be written in whole days, as in 2d.
type Length time.Duration

// UnmarshalText reads a length such as 90s, 1h30m or 2d.
func (l *Length) UnmarshalText(text []byte) error {
	d, err := time.ParseDuration(string(text))
	if number, ok := strings.CutSuffix(string(text), "d"); ok {
		var days int64
		days, err = strconv.ParseInt(number, 10, 16)
		d = time.Duration(days) * 24 * time.Hour
	}
	if err != nil {
		return fmt.Errorf("%.60q is not a length of time such as 30m, 4h or 2d", text)
	}
	*l = Length(d)
	return nil
}
