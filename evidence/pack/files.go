package pack

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
)

// file is a file of a pack, or a folder if its name ends in a slash. Its digest is the manifest's, once that has been read.
type file struct {
	packfile.File
	open func() (io.ReadCloser, error)
}

func listFolder(folder fs.FS) (files []file, err error) {
	err = fs.WalkDir(folder, ".", func(name string, d fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		info, err := d.Info()
		switch {
		case err != nil:
			return err
		case d.IsDir():
			name += "/"
		case !info.Mode().IsRegular():
			return bad(name, "is not a plain file")
		}
		if len(files) > packfile.MaxManifest/100 {
			return errors.New("the folder has more files than any pack")
		}
		open := func() (io.ReadCloser, error) { return folder.Open(name) }
		files = append(files, file{packfile.File{Name: name, Size: info.Size()}, open})
		return nil
	})
	return files, err
}

// listed holds the files of a pack by name, which are exactly those of its manifest.
type listed map[string]file

// openManifest compares the files' names and sizes with the manifest, before any other is read.
func openManifest(found []file, trusted string) (publicKey string, _ listed, err error) {
	present := listed{}
	for _, f := range found {
		if _, twice := present[f.Name]; twice {
			return "", nil, bad(f.Name, "is in the pack twice")
		}
		present[f.Name] = f
	}
	manifest, ok := present[packfile.Manifest]
	delete(present, packfile.Manifest)
	switch {
	case !ok:
		return "", nil, misplaced(found)
	case manifest.Size > packfile.MaxManifest:
		return "", nil, tooLarge(manifest, packfile.MaxManifest)
	}
	signed, err := manifest.bytes()
	if err != nil {
		return "", nil, err
	}
	publicKey, wanted, err := packfile.OpenManifest(signed)
	switch {
	case err != nil:
		return "", nil, bad(packfile.Manifest, "%v", err)
	case trusted != "" && !evidence.Related(trusted, publicKey): // else checkKeys decides
		return "", nil, untrusted(publicKey)
	}
	files, err := matchFiles(present, wanted)
	return publicKey, files, err
}

// readByLine lists the files that may have any size.
var readByLine = []string{packfile.Calls, packfile.Signatures, packfile.Exceptions, packfile.Proof}

// matchFiles takes each wanted file out of present, where nothing may be left.
func matchFiles(present listed, wanted []packfile.File) (listed, error) {
	files := listed{}
	for _, want := range wanted {
		f, ok := present[want.Name]
		delete(present, path.Dir(want.Name)+"/")
		delete(present, want.Name)
		switch {
		case !ok:
			return nil, bad(want.Name, "is missing")
		case f.Size != want.Size:
			return nil, bad(f.Name, "was changed: it has %d bytes, and was signed with %d", f.Size, want.Size)
		case f.Size > packfile.MaxFile && !slices.Contains(readByLine, f.Name):
			return nil, tooLarge(f, packfile.MaxFile)
		}
		files[f.Name] = file{want, f.open}
	}
	for name := range files {
		if _, ok := files[packfile.Twin(name)]; !ok {
			return nil, bad(packfile.Twin(name), "is missing")
		}
	}
	if len(present) > 0 {
		return nil, added(slices.Sorted(maps.Keys(present)))
	}
	for _, name := range packfile.Fixed {
		if _, ok := files[name]; !ok {
			return nil, bad(name, "is missing")
		}
	}
	return files, nil
}

// misplaced says where the pack is, among files that have no manifest at their top.
func misplaced(found []file) error {
	const missing = "is missing from the top folder"
	for _, f := range found {
		if path.Base(f.Name) == packfile.Manifest {
			return bad(packfile.Manifest, missing+"; there is one in %.100q, so verify that folder, unpacked", path.Dir(f.Name))
		}
	}
	if len(found) == 1 && path.Ext(found[0].Name) == ".zip" {
		return bad(packfile.Manifest, missing+"; there is only %.100q, so take that out and verify it", found[0].Name)
	}
	return bad(packfile.Manifest, missing+", so this is no pack as it was exported")
}

// litter matches the names that file managers and spreadsheets leave. Anything can hide under them.
var litter = regexp.MustCompile(`(^|/)(__MACOSX/|\._|\.DS_Store$|Thumbs\.db$|desktop\.ini$|~\$|\.~lock\.)`)

// added refuses files that the manifest does not list, and names litter only if there is nothing else.
func added(names []string) error {
	const unlisted = "was added: the manifest does not list it"
	if i := slices.IndexFunc(names, func(name string) bool { return !litter.MatchString(name) }); i >= 0 {
		return bad(names[i], unlisted)
	}
	const advice = "; file managers and spreadsheets leave such files, so remove them, or verify the zip as it was exported"
	return bad(names[0], unlisted+advice)
}

func tooLarge(f file, limit int64) error {
	return bad(f.Name, "has %d bytes, and may have %d MiB at most", f.Size, limit>>20)
}

// take removes the files whose names begin with prefix, and returns them in order.
func (l listed) take(prefix string) (taken []file) {
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if strings.HasPrefix(name, prefix) {
			taken = append(taken, l[name])
			delete(l, name)
		}
	}
	return taken
}

func (l listed) takeOne(name string) file {
	f := l[name]
	delete(l, name)
	return f
}

// bytes returns the content, if it is the one that was signed.
func (f file) bytes() ([]byte, error) {
	b := bytes.NewBuffer(make([]byte, 0, f.Size+bytes.MinRead))
	err := f.copyTo(b)
	return b.Bytes(), err
}

func (f file) copyTo(w io.Writer) error {
	r := f.reader()
	defer r.Close()
	_, err := io.Copy(w, r)
	return err
}

// checkedReader reads a file, and fails in place of its end unless it is the one that was signed.
type checkedReader struct {
	file
	source io.ReadCloser // nil until the first read
	digest hash.Hash
	read   int64
}

func (f file) reader() *checkedReader { return &checkedReader{file: f, digest: sha256.New()} }

func (c *checkedReader) Read(p []byte) (n int, err error) {
	if c.source == nil {
		source, err := c.open()
		if err != nil {
			return 0, bad(c.Name, "cannot be read: %v", err)
		}
		c.source = source
	}
	n, err = c.source.Read(p)
	c.digest.Write(p[:n])
	c.read += int64(n)
	otherDigest := err == io.EOF && c.Digest != "" && hex.EncodeToString(c.digest.Sum(nil)) != c.Digest
	switch {
	case c.read > c.Size, otherDigest:
		return n, bad(c.Name, "was changed after it was signed")
	case err != nil && err != io.EOF:
		return n, bad(c.Name, "is damaged: %v", err)
	}
	return n, err
}

func (c *checkedReader) Close() {
	if c.source != nil {
		c.source.Close()
	}
}

// blame returns what is wrong with a file that is read by the line. Damage outranks its symptom.
func (c *checkedReader) blame(format string, args ...any) error {
	if _, err := io.CopyN(io.Discard, c, packfile.MaxFile); err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	return &BadFile{c.Name, fmt.Sprintf(format, args...)}
}
