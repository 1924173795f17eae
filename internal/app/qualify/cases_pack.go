package qualify

import (
	"archive/zip"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/holdpoint/holdpoint/evidence/pack"
	"github.com/holdpoint/holdpoint/internal/control/export"
	"github.com/holdpoint/holdpoint/internal/ledger/packfile"
	"github.com/holdpoint/holdpoint/internal/lib/period"
)

// files is the contents of a pack, by name.
type files map[string][]byte

func (s *site) export(q packfile.Query) files {
	var zipped bytes.Buffer
	request := export.Request{Query: must(export.Complete(s.ctx, s.store.Reader, q)), By: auditor}
	check(export.Write(s.ctx, s.store, &zipped, request))
	archive, all := must(zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))), files{}
	for _, f := range archive.File {
		all[f.Name] = must(fs.ReadFile(archive, f.Name))
	}
	return all
}

// verifyPack zips the files and checks them with no store, trusting only key.
func (s *site) verifyPack(all files, key string) string {
	var zipped bytes.Buffer
	archive := zip.NewWriter(&zipped)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		w := must(archive.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store}))
		must(w.Write(all[name]))
	}
	check(archive.Close())
	r, err := pack.VerifyZip(s.ctx, bytes.NewReader(zipped.Bytes()), int64(zipped.Len()), pack.Options{Key: key})
	if bad, ok := errors.AsType[*pack.BadFile](err); ok {
		return "Verification fails, and names " + bad.Name + "."
	}
	check(err)
	subject := strings.Join(strings.Fields(r.Query.String())[:2], " ") // such as "the session", without its id
	return fmt.Sprintf("The pack of %s verifies. Calls: %s.", subject, classes(r.Calls))
}

func inspectionPack(b *bench) {
	var key string
	var record files
	altered := func(alter func(files)) string {
		all := maps.Clone(record)
		alter(all)
		return b.verifyPack(all, key)
	}
	b.step("The agent searches, and changes DEV-1 with QA's approval. The record's pack is exported and verified.",
		signed+"The pack of the record verifies. Calls: 1 human_allowed.", func() string {
			b.attempt(search)
			said := b.approve(qa, b.attempt(change(updateTool, 3, "Door left open")))
			b.settle()
			key = b.state().PublicKey
			record = b.export(packfile.Query{Record: &packfile.Record{ID: deviation}})
			return said + b.verifyPack(record, key)
		})
	b.step("Read its spreadsheet of signatures.",
		"QA reviewer, qa, qa, Approval of this call. Time in UTC: yes.", func() string {
			sheet := strings.TrimPrefix(string(record[packfile.Signatures]), packfile.ByteOrderMark)
			rows := must(csv.NewReader(strings.NewReader(sheet)).ReadAll())
			cell := func(column string) string { return rows[1][slices.Index(rows[0], column)] }
			inUTC := strings.HasSuffix(cell("signed_at"), "Z")
			return list([]string{"name", "user", "role", "meaning"}, cell) + ". Time in UTC: " + yesNo(inUTC) + "."
		})
	b.step("Export and verify the session, and the period since 2020.",
		"The pack of the session verifies. Calls: 1 human_allowed, 1 rule_allowed. The pack of the period verifies. "+
			"Calls: 1 human_allowed, 1 rule_allowed.",
		func() string {
			ofSession := b.export(packfile.Query{Session: b.session.ID})
			ofPeriod := b.export(packfile.Query{Period: must(period.Parse("2020-01", "", "UTC"))})
			return b.verifyPack(ofSession, key) + " " + b.verifyPack(ofPeriod, key)
		})
	b.step("In the record's pack, DEV-1 becomes DEV-2 in the readable report.",
		"Verification fails, and names report.html.", func() string {
			return altered(func(all files) {
				all[packfile.Report] = bytes.ReplaceAll(all[packfile.Report], []byte(deviation), []byte("DEV-2"))
			})
		})
	b.step("Its statement of blind spots is removed.", "Verification fails, and names blind-spots.txt.", func() string {
		return altered(func(all files) { delete(all, packfile.BlindSpots) })
	})
	b.step("A file is added to it.", "Verification fails, and names approval.txt.", func() string {
		return altered(func(all files) { all["approval.txt"] = []byte("Approved.") })
	})
	b.step("It is verified against the key of another log.",
		"Verification fails, and names "+packfile.Manifest+".", func() string {
			other := b.openStore(filepath.Join(b.dir, "other"))
			return b.verifyPack(record, must(other.Service(b.ctx)).PublicKey)
		})
}
