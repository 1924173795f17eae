package doctor

import "golang.org/x/sys/windows"

func volumeOf(dir string) (v volume, err error) {
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &v.free, nil, nil)
	}
	return v, err
}

// writable finds nothing, since Windows tells only by an attempt.
func writable(string) error { return nil }
