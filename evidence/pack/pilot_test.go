package pack_test

import (
	"archive/zip"
	"bytes"
	"context"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/control/gate"
	"github.com/holdpoint/holdpoint/internal/control/publish"
	"github.com/holdpoint/holdpoint/internal/dev/gatetest"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
	"github.com/holdpoint/holdpoint/internal/lib/period"
	"github.com/holdpoint/holdpoint/internal/store"
)

// hostile would be a formula, a script and a hidden turn of direction, if it did not stay text.
const hostile = "=1+1<script>alert(1)</script>\u202e"

// pilot is a store with calls on 12, 13 and 14 January 2027. Those on the record DEV-1 share their
// sessions, and a send, with calls on OTHER-2.
type pilot struct {
	*gatetest.Stage
	t        testing.TB
	key      string
	sessions []string
	held     []evidence.Held // published at the end of each day
}

func newPilot(t testing.TB, config store.Config) *pilot {
	p := &pilot{Stage: gatetest.New(t, config), t: t}
	p.Start(gatetest.Policy, false)
	p.Person("qa", "QA reviewer", "qa", "reviewer")
	p.Person("owner", "Process owner", "process-owner")
	p.Person("bystander", "Training coordinator", "reviewer")
	device := p.Passkey("qa")
	for range 3 {
		s := p.Session(`"title": "` + hostile + `"`)
		p.Read(s, p.Event(`"type": "user.message", "content": [{"type": "text", "text": "Close DEV-1 and OTHER-2."}]`))
		p.Attempt(s, "search", `{"query": "OTHER-2"}`, gatetest.Allowed).Result(false)
		p.Attempt(s, hostile, `"`+hostile+`"`, gatetest.Denied)
		ours := p.Attempt(s, "update", `{"deviation_id": "DEV-1", "amount": 12345678901234567890}`, gatetest.Asks).
			Sign("owner", evidence.Allow, hostile)
		other := p.Attempt(s, "update", `{"deviation_id": "OTHER-2"}`, gatetest.Asks).Sign("qa", evidence.Deny, "Not OTHER-2.")
		statement, err := p.Gate.Prepare("qa", gatetest.Deciding(ours.Now(), evidence.Allow, "Checked."))
		p.Must(err)
		p.Must(p.Gate.Sign(statement, evidence.Proof{
			Method: evidence.Passkey, Assertion: device.Assert(evidence.StatementDigest(statement)),
		}))
		p.deliverTogether(ours, other)
		ours.Result(false)
		p.sessions = append(p.sessions, s)
		e, err := publish.Now(p.Store, "qa")
		p.Must(err)
		p.held = append(p.held, evidence.Held{Name: e.Time.Format(time.DateOnly), Signed: e.Body})
		p.Pass(24 * time.Hour)
	}
	p.Stop(service.Stop{Session: p.Session(), By: "qa", Reason: "OTHER-2 looks wrong."})
	p.Must(p.Identity.RevokePasskey("qa", device.ID))
	state, err := p.Store.Service(context.Background())
	p.Must(err)
	p.key = state.PublicKey
	return p
}

func (p *pilot) deliverTogether(calls ...gatetest.Call) {
	session := calls[0].Session
	_, err := p.Gate.BeginRead(session, false).Finish(gate.Ending{Send: true})
	p.Must(err)
	reply := call.Reply{Send: calls[0].Now().Attempts[0].Seq, Outcome: call.Accepted, Events: map[string]string{}}
	var confirmations []wire.Event
	for _, c := range calls {
		sent := c.Now().Attempts[0]
		if sent.Seq != reply.Send {
			p.t.Fatal("the answers did not share a send")
		}
		e := p.Event(`"type": "user.tool_confirmation", "tool_use_id": "` + c.ID + `", "result": "` + sent.Result + `"`)
		reply.Events[c.ID], confirmations = e.ID, append(confirmations, e)
	}
	p.Must(p.Gate.Replied(session, reply))
	p.Read(session, confirmations...)
}

func days(from, to string) packfile.Query {
	p, err := period.Parse(from, to, "UTC")
	if err != nil {
		panic(err)
	}
	return packfile.Query{Period: p}
}

var (
	middleDay = days("2027-01-13", "2027-01-13")
	ofRecord  = packfile.Query{Record: &packfile.Record{ID: "DEV-1"}}
)

func (p *pilot) export(q packfile.Query) []byte {
	p.t.Helper()
	q, err := export.Complete(context.Background(), p.Store.Reader, q)
	p.Must(err)
	var zipped bytes.Buffer
	p.Must(export.Write(context.Background(), p.Store, &zipped, export.Request{Query: q, By: "qa"}))
	return zipped.Bytes()
}

// resigned is what someone who has the log's key makes of edited files.
func (p *pilot) resigned(f files) files {
	var listed []packfile.File
	for _, name := range f.names() {
		if name != packfile.Manifest {
			listed = append(listed, packfile.File{Digest: wire.Digest([]byte(f[name])), Size: int64(len(f[name])), Name: name})
		}
	}
	signed, err := p.signNote(packfile.ManifestText(p.key, listed))
	if err != nil {
		panic(err) // a fuzz target has no access to the pilot's test
	}
	f[packfile.Manifest] = string(signed)
	return f
}

// files is an unpacked pack.
type files map[string]string

func unzip(zipped []byte) (files, error) {
	z, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	if err != nil {
		return nil, err
	}
	all := files{}
	for _, f := range z.File {
		r, err := f.Open()
		if err != nil {
			return nil, err
		}
		content, err := io.ReadAll(r)
		if all[f.Name] = string(content); err != nil {
			return nil, err
		}
	}
	return all, nil
}

func (p *pilot) files(q packfile.Query) files {
	f, err := unzip(p.export(q))
	p.Must(err)
	return f
}

func (f files) names() []string { return slices.Sorted(maps.Keys(f)) }

// zip packs the files as another tool might: in another order, and uncompressed.
func (f files) zip(more ...func(*zip.Writer)) []byte {
	var zipped bytes.Buffer
	z := zip.NewWriter(&zipped)
	for _, name := range f.names() {
		w, _ := z.CreateHeader(&zip.FileHeader{Name: name})
		_, _ = io.WriteString(w, f[name])
	}
	for _, add := range more {
		add(z)
	}
	_ = z.Close()
	return zipped.Bytes()
}

func verify(zipped []byte, options pack.Options) (*pack.Result, error) {
	return pack.VerifyZip(context.Background(), bytes.NewReader(zipped), int64(len(zipped)), options)
}

func refused(t testing.TB, zipped []byte, options pack.Options, want ...string) {
	t.Helper()
	_, err := verify(zipped, options)
	if err == nil || slices.ContainsFunc(want, func(words string) bool { return !strings.Contains(err.Error(), words) }) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// signNote signs a text with the log's present key.
func (p *pilot) signNote(text string) (signed []byte, err error) {
	err = p.Store.Update(func(tx *store.Tx) (err error) {
		_, signer := tx.Key()
		signed, err = note.Sign(&note.Note{Text: text}, signer)
		return err
	})
	return signed, err
}
