package simulator_test

import (
	"bytes"
	"io"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"

	"github.com/holdpoint/holdpoint/simulator"
)

func TestFileLargerThanAnyOtherBodyComesBackWhole(t *testing.T) {
	r := newRig(t, simulator.Options{})
	content := bytes.Repeat([]byte("lot,7\r\n-"), 33<<20/8)
	small, err := r.api.Files.Upload(r.ctx, anthropic.BetaFileUploadParams{File: strings.NewReader("")})
	r.ok(err)
	large := anthropic.File(bytes.NewReader(content), "a/b.csv", "text/csv")
	f, err := r.api.Files.Upload(r.ctx, anthropic.BetaFileUploadParams{File: large})
	uploaded := shaped(r, f, err)
	equal(t, "the file", []any{f.Filename, f.MimeType, int(f.SizeBytes)}, []any{"b.csv", "text/csv", len(content)})
	f, err = r.api.Files.GetMetadata(r.ctx, f.ID, anthropic.BetaFileGetMetadataParams{})
	equal(t, "its metadata", shaped(r, f, err), uploaded)

	answer, err := r.api.Files.Download(r.ctx, f.ID, anthropic.BetaFileDownloadParams{})
	r.ok(err)
	defer answer.Body.Close()
	got, err := io.ReadAll(answer.Body)
	r.ok(err)
	equal(t, "the content is the same", bytes.Equal(got, content), true)

	list := func(p anthropic.BetaFileListParams) []any { return ids(r, r.api.Files.ListAutoPaging(r.ctx, p)) }
	equal(t, "all", list(anthropic.BetaFileListParams{Limit: anthropic.Int(1)}), []any{f.ID, small.ID})
	equal(t, "by id", list(anthropic.BetaFileListParams{IDs: []string{small.ID, "file_none"}}), []any{small.ID})
	deleted, err := r.api.Files.Delete(r.ctx, f.ID, anthropic.BetaFileDeleteParams{})
	equal[any](t, "deleted", shaped(r, deleted, err).get("id"), f.ID)
	equal(t, "left", list(anthropic.BetaFileListParams{}), []any{small.ID})
}

func TestFileExpires(t *testing.T) {
	var ahead atomic.Int64
	r := newRig(t, simulator.Options{Now: func() time.Time { return time.Now().Add(time.Duration(ahead.Load())) }})
	f, err := r.api.Files.Upload(r.ctx, anthropic.BetaFileUploadParams{File: strings.NewReader("x"), ExpiresInSeconds: anthropic.Int(3600)})
	r.ok(err)
	equal(t, "lifetime", f.ExpiresAt.Sub(f.CreatedAt), time.Hour)
	ahead.Store(int64(2 * time.Hour))
	_, err = r.api.Files.Download(r.ctx, f.ID, anthropic.BetaFileDownloadParams{}) //nolint:bodyclose // a refusal has no response
	equal(t, "download", status(err), 404)
}

const (
	formType  = "multipart/form-data; boundary=edge"
	formStart = "--edge\r\nContent-Disposition: form-data; name=\"file\"\r\n\r\n"
	formEnd   = "\r\n--edge--\r\n"
)

// postForm streams a form, which the SDK's Upload would first read whole.
func (r *rig) postForm(form io.Reader, more ...option.RequestOption) error {
	client := r.sim.Client(option.WithMaxRetries(0))
	return client.Post(r.ctx, "v1/files", nil, nil, append(more, option.WithRequestBody(formType, form))...)
}

func TestUnfinishedUploadHoldsNothingUpAndLeavesNothing(t *testing.T) {
	folder := t.TempDir()
	t.Setenv("TMPDIR", folder)
	t.Setenv("TMP", folder)
	r := &rig{t: t, ctx: t.Context(), sim: simulator.Start(simulator.Options{})}
	defer r.sim.Close()
	r.api = r.sim.Client().Beta
	awaitStored := func(want int) {
		t.Helper()
		for deadline := time.Now().Add(time.Minute); ; time.Sleep(time.Millisecond) {
			stored, err := os.ReadDir(folder)
			r.ok(err)
			if len(stored) == want || time.Now().After(deadline) {
				equal(t, "temporary files", len(stored), want)
				return
			}
		}
	}

	form, writer := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- r.postForm(form) }()
	_, err := io.WriteString(writer, formStart+strings.Repeat("x", 1<<16))
	r.ok(err)
	awaitStored(1)
	r.ok(r.postForm(strings.NewReader(formStart + "kept" + formEnd)))
	writer.Close()
	equal(t, "cut short", status(<-ended), 400)
	equal(t, "no file", status(r.postForm(strings.NewReader(formEnd))), 400)
	equal(t, "another key", status(r.postForm(strings.NewReader(formStart+formEnd), option.WithAPIKey("other"))), 401)
	f, err := r.api.Files.Upload(r.ctx, anthropic.BetaFileUploadParams{File: strings.NewReader("x")})
	r.ok(err)
	_, err = r.api.Files.Delete(r.ctx, f.ID, anthropic.BetaFileDeleteParams{})
	r.ok(err)
	awaitStored(1)
	r.sim.Close()
	awaitStored(0)
}
