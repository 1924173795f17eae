package wire

import (
	"strings"
	"testing"
)

func TestFingerprintChangesWheneverTheContentDigestDoes(t *testing.T) {
	const session = `{"id": "sesn_1", "status": "idle", "title": "Lot 7", "environment_id": "env_1", "vault_ids": ["vlt_1"],
		"metadata": {"site": "north"}, "agent": {"name": "clerk"}, "archived_at": null, "stats": {"duration_seconds": 5}}`
	before := ParseSnapshot([]byte(session))
	for from, to := range map[string]string{
		"idle": "terminated", "Lot 7": "Lot 8", "env_1": "env_2", "vlt_1": "vlt_2", "north": "south", "clerk": "checker",
		"null": `"2026-12-01T09:00:00Z"`, `"idle"`: `"running"`, ": 5": ": 6",
	} {
		after := ParseSnapshot([]byte(strings.Replace(session, from, to, 1)))
		digestMoved, fingerprintMoved := after.ContentDigest() != before.ContentDigest(), after.Fingerprint() != before.Fingerprint()
		if digestMoved != fingerprintMoved {
			t.Errorf("from %s to %s: the digest changed: %t; the fingerprint: %t", from, to, digestMoved, fingerprintMoved)
		}
	}
}
