package packfile

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/holdpoint/holdpoint/evidence"
)

// Filler is a line of the proof. It stands in the tree for entries that the pack leaves out.
type Filler struct {
	evidence.Subtree
	Root evidence.Hash
	Time time.Time // zero unless the line shows a leaf
}

// SubtreeLine stands for a subtree by its root.
func SubtreeLine(s evidence.Subtree, root evidence.Hash) string {
	return fmt.Sprintf("subtree %d %d %s\n", s.First, s.Level, root)
}

// LeafLine stands for one entry, and shows when it was recorded.
func LeafLine(e evidence.Entry) string {
	return fmt.Sprintf("leaf %d %s %s %s\n", e.Seq, e.Time.UTC().Format(evidence.TimeLayout), e.Kind, e.Digest())
}

// ParseFiller reads either kind of line.
func ParseFiller(text string) (f Filler, err error) {
	var errs [3]error
	switch words := strings.Split(text, " "); {
	case len(words) == 4 && words[0] == "subtree":
		f.First, errs[0] = strconv.ParseInt(words[1], 10, 62)
		f.Level, errs[1] = strconv.Atoi(words[2])
		f.Root, errs[2] = tlog.ParseHash(words[3])
	case len(words) == 5 && words[0] == "leaf":
		var digest evidence.Hash
		f.First, errs[0] = strconv.ParseInt(words[1], 10, 62)
		f.Time, errs[1] = time.Parse(evidence.TimeLayout, words[2])
		digest, errs[2] = tlog.ParseHash(words[4])
		f.Root = tlog.RecordHash(evidence.Leaf(f.First, f.Time, words[3], digest))
	default:
		return f, errors.New("it is neither a subtree nor a leaf")
	}
	return f, errors.Join(errs[:]...)
}
