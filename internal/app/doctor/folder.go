package doctor

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"

	"github.com/holdpoint/holdpoint/internal/store"
)

// volume is the file system that a folder is on.
type volume struct {
	free   uint64
	unsafe string // its kind, if SQLite cannot rely on it
}

// nearestExisting returns dir or, if there is none yet, the folder that it would be made in.
func nearestExisting(dir string) string {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return nearestExisting(filepath.Dir(dir))
	}
	return dir
}

func (e *examination) disk(context.Context) []Finding {
	v, err := volumeOf(nearestExisting(e.Store.Dir))
	if err != nil {
		return []Finding{warn("the data folder's disk cannot be measured: %v", err).
			then("Check its free space yourself.")}
	}
	return judgeVolume(v, e.Store.Database == "")
}

func judgeVolume(v volume, holdsLog bool) []Finding {
	const littleSpace, noSpace = 1 << 30, 64 << 20
	const makeRoom = "Make room. On a full disk nothing is recorded, and so nothing is answered."
	space := fmt.Sprintf("%.2f GiB are free for the data folder", float64(v.free)/(1<<30))
	var found []Finding
	switch {
	case !holdsLog:
		return []Finding{ok("%s; PostgreSQL's own disk cannot be seen from here", space)}
	case v.free < noSpace:
		found = append(found, fail("%s", space).then(makeRoom))
	case v.free < littleSpace:
		found = append(found, warn("%s", space).then(makeRoom))
	default:
		found = append(found, ok("%s", space))
	}
	if v.unsafe != "" {
		found = append(found, warn("the data folder is on %s, where SQLite can lose a commit", v.unsafe).
			then("Move it to a local disk, or use PostgreSQL."))
	}
	return found
}

func (e *examination) files(context.Context) (found []Finding) {
	if dir := nearestExisting(e.Store.Dir); dir != e.Store.Dir {
		if err := writable(dir); err != nil {
			return []Finding{fail("the data folder cannot be made in %s: %v", dir, err).
				then("Make it yourself, for the user that runs serve.")}
		}
		return []Finding{ok("the first start makes the data folder")}
	}
	for i, path := range store.Files(e.Store.Dir) {
		info, err := os.Stat(path)
		if err == nil && filepath.Ext(path) != ".key" { // a key may be on a read-only mount
			err = writable(path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
			return append(found, fail("%s cannot be written: %v", path, err).
				then("Run doctor and serve as the user that owns the data folder."))
		case i == 0 && !info.IsDir(): // the first path is the data folder
			return []Finding{fail("%s is not a folder", path).then("Check --data.")}
		case runtime.GOOS != "windows" && info.Mode()&0o077 != 0:
			found = append(found, warn("%s has mode %o, which lets other users in", path, info.Mode().Perm()).
				then("Run chmod go-rwx on it."))
		}
	}
	switch {
	case runtime.GOOS == "windows":
		return []Finding{warn("access lists are not checked on Windows").
			then("See that only the service's account can open the data folder.")}
	case found == nil:
		return []Finding{ok("the data folder can be written, and only its owner can read it")}
	}
	return found
}
