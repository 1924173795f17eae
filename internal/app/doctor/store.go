package doctor

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"runtime"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/holdpoint/holdpoint/internal/control/notify"
	"github.com/holdpoint/holdpoint/internal/store"
)

const littleSpace, noSpace = 1 << 30, 64 << 20

// refusals puts in words the SQLSTATEs that a wrong setting gives.
var refusals = map[string]string{
	"28000": "it does not let this user in from here",
	"28P01": "the password is wrong",
	"3D000": "it has no such database",
	"42501": "this user lacks a privilege",
	"53300": "it has too many connections",
	"57P03": "it is starting or stopping",
}

func (e *examination) database(ctx context.Context) []Finding {
	const checkURL = "Check --database, and that the server is up."
	c, err := e.condition()
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	_, unconnected := errors.AsType[*pgconn.ConnectError](err)
	_, cut := errors.AsType[net.Error](err) // as a missed deadline is, too
	switch {
	case refused && refusals[refusal.Code] != "":
		return []Finding{fail("PostgreSQL refused: %s", refusals[refusal.Code]).then(checkURL)}
	case refused:
		return []Finding{fail("PostgreSQL answered with SQLSTATE %.5s", refusal.Code).then("Look in its log.")}
	case e.Store.Database != "" && (unconnected || cut):
		return []Finding{fail("PostgreSQL was not reached: %s", notify.Unreached(ctx, err)).then(checkURL)}
	case err != nil:
		return []Finding{fail("%v", err).then("Check --data and --database, and then run holdpoint verify.")}
	case c.Refusal != nil:
		return []Finding{fail("%v", c.Refusal).then("Until then, every command is refused.")}
	case c.Moved:
		return []Finding{fail("%v", store.ErrMoved).then("Name that store with --data and --database.")}
	}

	name := "SQLite in " + e.Store.Dir
	if c.Server != nil {
		name = "PostgreSQL " + c.Server.Version
	}
	found := []Finding{ok("%s has a log that ends at entry %d", name, c.Entries-1)}
	if c.Entries == 0 {
		found[0] = warn("%s has no log yet", name).then("The first start makes one. If there should be one, check --data and --database.")
	}
	if c.Outdated {
		found = append(found, warn("this release will rebuild the indexes, and the earlier one cannot open the store after that").
			then("Take a backup with the earlier release, and stop its servers."))
	}
	if c.Server != nil {
		found = append(found, judgeServer(*c.Server)...)
	}
	return found
}

func judgeServer(s store.Server) (found []Finding) {
	if s.Unsynced {
		found = append(found, fail("fsync or full_page_writes is off, so a power cut can lose a decision").then("Turn both on in postgresql.conf."))
	} else {
		found = append(found, ok("fsync and full_page_writes are on"))
	}
	if !s.Writable {
		found = append(found, fail("this user cannot write the log here").then("Connect to the primary, as a user that owns the tables or can create them."))
	}
	if s.InClear {
		found = append(found, warn("the connection crosses a network without TLS").then("Add sslmode=verify-full to the URL."))
	}
	return found
}

func (e *examination) key(context.Context) []Finding {
	switch c, err := e.condition(); {
	case err != nil, c.Refusal != nil:
		return unchecked("database")
	case c.Entries == 0:
		return []Finding{ok("the first start makes the signing key")}
	case c.Key != nil:
		return []Finding{fail("%v", c.Key).then("Give --data the folder with this log's current key. If it is that one, run holdpoint verify.")}
	}
	return []Finding{ok("the signing key matches the log's head")}
}

// volume is the file system that a folder is on.
type volume struct {
	free   uint64
	unsafe string // its kind, if SQLite cannot rely on it
}

// nearest returns dir or, if there is none yet, the folder that it would be made in.
func nearest(dir string) string {
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) && dir != filepath.Dir(dir) {
		return nearest(filepath.Dir(dir))
	}
	return dir
}

func (e *examination) disk(context.Context) []Finding {
	v, err := volumeOf(nearest(e.Store.Dir))
	if err != nil {
		return []Finding{warn("the data folder's disk cannot be measured: %v", err).then("Check its free space yourself.")}
	}
	return judgeVolume(v, e.Store.Database == "")
}

func judgeVolume(v volume, holdsLog bool) []Finding {
	f := ok("%.2f GiB are free for the data folder", float64(v.free)/(1<<30))
	switch {
	case !holdsLog:
		f.Detail += "; PostgreSQL's own disk cannot be seen from here"
	case v.free < littleSpace:
		f.Result, f.Next = Warning, "Make room. On a full disk nothing is recorded, and so nothing is answered."
		if v.free < noSpace {
			f.Result = Failed
		}
	}
	if holdsLog && v.unsafe != "" {
		return []Finding{f, warn("the data folder is on %s, where SQLite can lose a commit", v.unsafe).then("Move it to a local disk, or use PostgreSQL.")}
	}
	return []Finding{f}
}

func (e *examination) files(context.Context) (found []Finding) {
	const owner = "Run doctor and serve as the user that owns the data folder."
	if dir := nearest(e.Store.Dir); dir != e.Store.Dir {
		if err := writable(dir); err != nil {
			return []Finding{fail("the data folder cannot be made in %s: %v", dir, err).then("Make it yourself, for the user that runs serve.")}
		}
		return []Finding{ok("the first start makes the data folder")}
	}
	for i, path := range store.Files(e.Store.Dir) {
		info, err := os.Stat(path)
		if err == nil && filepath.Ext(path) != ".key" { // which a read-only mount can hold
			err = writable(path)
		}
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return append(found, fail("%s cannot be written: %v", path, err).then(owner))
		case i == 0 && !info.IsDir():
			return []Finding{fail("%s is not a folder", path).then("Check --data.")}
		case runtime.GOOS != "windows" && info.Mode()&0o077 != 0:
			found = append(found, warn("%s has mode %o, which lets other users in", path, info.Mode().Perm()).then("Run chmod go-rwx on it."))
		}
	}
	switch {
	case runtime.GOOS == "windows":
		return []Finding{warn("access lists are not checked on Windows").then("See that only the service's account can open the data folder.")}
	case found == nil:
		return []Finding{ok("the data folder can be written, and only its owner can read it")}
	}
	return found
}
