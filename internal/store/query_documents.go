package store

import (
	"context"
	"database/sql"
	"fmt"
	"slices"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/service"
	"github.com/holdpoint/holdpoint/internal/ledger/wire"
)

// Document is the heading of a document in the log, with its signatures. The entry has the rest.
type Document struct {
	Entry  int64
	Kind   string
	Digest string
	service.Heading
	Signatures []evidence.Signature
}

// Documents is a list of them, earliest first.
type Documents []*Document

// At returns the document in an entry, or ErrNotFound.
func (all Documents) At(entry int64) (*Document, error) {
	if i := slices.IndexFunc(all, func(d *Document) bool { return d.Entry == entry }); i >= 0 {
		return all[i], nil
	}
	return nil, ErrNotFound
}

// Following returns the addenda of a review, or the results of a plan. Entry 0 is no document, so
// those that follow it are the reviews and plans themselves.
func (all Documents) Following(entry int64) Documents {
	return slices.DeleteFunc(slices.Clone(all), func(d *Document) bool { return d.Follows != entry })
}

// Family returns a review and then its addenda.
func (all Documents) Family(review *Document) Documents {
	return append(Documents{review}, all.Following(review.Entry)...)
}

// Documents returns the documents of the given kinds from an entry on.
func (r Reader) Documents(ctx context.Context, from int64, kinds ...string) (all Documents, err error) {
	wanted, args := serviceEntriesOf(kinds, from)
	query := `SELECT seq, kind, key, data FROM entries WHERE ` + wanted + ` ORDER BY seq`
	err = each(ctx, r.q, query, args, func(rows *sql.Rows) error {
		var d Document
		var data sql.RawBytes
		if err := rows.Scan(&d.Entry, &d.Kind, &d.Digest, &data); err != nil {
			return err
		}
		all = append(all, &d)
		return json.Unmarshal(data, &d.Heading)
	})
	all = slices.DeleteFunc(all, func(d *Document) bool { return !ReachOf(ctx).Has(d.Workflow) })
	if err != nil || len(all) == 0 {
		return nil, err
	}
	return all, r.EachServiceEntry(ctx, all[0].Entry, []string{evidence.KindSignature}, func(e evidence.Entry) error {
		s, _, err := evidence.ParseSignature(e)
		if d, missing := all.At(s.Subject.Entry); missing == nil && s.Subject.Document == d.Digest {
			d.Signatures = append(d.Signatures, s)
		}
		return err
	})
}

// ReadDocument decodes the whole of d into v, from the bytes that its signatures are bound to.
func (r Reader) ReadDocument(ctx context.Context, d *Document, v any) error {
	e, err := r.Entry(ctx, d.Entry)
	if err != nil {
		return err
	}
	if wire.Digest(e.Body) != d.Digest {
		return fmt.Errorf("the document in entry %d does not have its digest; run holdpoint verify", d.Entry)
	}
	return json.Unmarshal(e.Body, v)
}

// LastSigning is when someone last signed with one passkey or, if that is empty, without any.
type LastSigning struct {
	User, Passkey string
	At            time.Time
}

// LastSignings has one for each signer and passkey.
func (r Reader) LastSignings(ctx context.Context) (all []LastSigning, err error) {
	err = each(ctx, r.q, `SELECT signer, passkey, max(at) FROM signatures GROUP BY signer, passkey`, nil, func(rows *sql.Rows) error {
		var s LastSigning
		var at int64
		err := rows.Scan(&s.User, &s.Passkey, &at)
		s.At = time.UnixMicro(at).UTC()
		all = append(all, s)
		return err
	})
	return all, err
}
