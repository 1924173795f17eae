package simulator

import (
	"io"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"
)

// A file is an upload that was accepted. It never changes.
type file struct {
	sortKey
	upload
	id               string
	created, expires time.Time
}

func (f *file) json() []byte {
	return fields{}.text("type", "file").text("id", f.id).text("filename", f.name).text("mime_type", f.mimeType).
		int("size_bytes", f.size).value("downloadable", true).time("created_at", f.created).time("expires_at", f.expires).object()
}

func (sim *Simulator) createFile(r *request) ([]byte, error) {
	if err := sim.ctx.Err(); err != nil { // Close has already removed the files
		return nil, err
	}
	f := &file{upload: r.upload, id: sim.newID("file"), created: sim.now()}
	f.sortKey = sim.sortKeyAt(f.created)
	if f.lifetime > 0 {
		f.expires = f.created.Add(f.lifetime)
	}
	sim.files[f.id] = f
	sim.fileList.insert(f)
	r.discard = ""
	return f.json(), nil
}

func (sim *Simulator) listFiles(r *request) ([]byte, error) {
	p, ids := paging{limit: 20, maxLimit: 1000, descending: true}, slices.Concat(r.Query["ids[]"], r.Query["ids"])
	if len(ids) > 0 {
		p.limit = len(ids)
	}
	byScope := r.Query.Has("scope_id") // no session here writes a file
	return sim.fileList.page(r.Query, p, sim.quirks, func(f *file) bool { return !byScope && inFilter(ids, f.id) })
}

func (sim *Simulator) deleteFile(r *request, f *file) ([]byte, error) {
	delete(sim.files, f.id)
	sim.fileList.remove(f)
	r.discard = f.path
	return fields{}.text("type", "file_deleted").text("id", f.id).object(), nil
}

func (sim *Simulator) downloadFile(r *request, f *file) ([]byte, error) {
	if !f.expires.IsZero() && sim.now().After(f.expires) {
		return nil, &apiError{status: http.StatusNotFound, message: "the file has expired"}
	}
	r.download = f
	return nil, nil
}

// sendFile answers with a file's content, outside the lock.
func (sim *Simulator) sendFile(w http.ResponseWriter, r *request) {
	f := r.download
	content, err := os.Open(f.path)
	if err != nil { // it was deleted a moment ago
		sim.respond(w, r, nil, notFound("file", f.id))
		return
	}
	defer content.Close()
	sim.logAnswer(r, http.StatusOK, int(f.size))
	w.Header().Set("Content-Type", f.mimeType)
	w.Header().Set("Content-Length", strconv.FormatInt(f.size, 10))
	w.Header().Set("Content-Disposition", "attachment")
	_, _ = io.Copy(w, content) // a client that has gone needs no more
}
