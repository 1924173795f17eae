package service

import (
	"fmt"

	"github.com/holdpoint/holdpoint/evidence"
	"github.com/holdpoint/holdpoint/internal/ledger/call"
	"github.com/holdpoint/holdpoint/internal/ledger/fold"
)

// The kinds of entry that belong to no session, each with the type of its data. Package evidence
// has those of signatures and documents.
const (
	KindOrigin    = "origin"    // Origin; always entry 0
	KindStart     = "start"     // Start
	KindWorkspace = "workspace" // Workspace
	KindOutage    = "outage"    // Outage
	KindClock     = "clock"     // Clock
	KindReindex   = "reindex"   // no data: the indexes were rebuilt from the log

	KindKey     = evidence.KindKey     // evidence.Rotation
	KindRestore = evidence.KindRestore // evidence.Restore

	KindPolicy   = "policy"   // Policy; the key is its version and the body is the file
	KindProposal = "proposal" // as KindPolicy
	KindStop     = "stop"     // Stop
	KindHold     = "hold"     // Hold
	KindPrices   = "prices"   // Prices

	KindAccount = evidence.KindAccount // Account; the key is the user name, and it replaces any earlier one
	KindAccess  = "access"             // Access; the key is the user name, or empty if that is nobody's
	KindLogin   = "login-terms"        // LoginTerms; the latest is in force

	KindSecondFactor = "second-factor" // SecondFactor

	KindRequest    = "request"    // Request; the key is the application
	KindResponse   = "response"   // Response
	KindObjection  = "objection"  // Objection; the key is the application
	KindDeployment = "deployment" // Deployment; the key is its id, and it replaces any earlier one
	KindVault      = "vault"      // VaultRevision

	KindPass       = "pass"        // Pass; the key is the connector
	KindPassFailed = "pass-failed" // PassFailed; likewise
	KindToolList   = "tool-list"   // ToolList; the key is the system, and the body is the list

	KindNotice     = "notice"     // Notice; the key is its id
	KindCheckpoint = "checkpoint" // Publication
	KindExport     = "export"     // Export
)

// kind is all that Holdpoint does with the entries of one kind.
type kind struct {
	fold   folder
	tell   teller
	inPack func(Pack, evidence.Entry) bool
	sign   Sign // under which an audit-trail review lists it
}

// The rows name no fields, so that one which lacks a column does not compile.
var kinds = map[string]kind{
	KindOrigin:    {on((*State).began), tells(Origin.told), inEveryPack, NoSign},
	KindStart:     {on((*State).started), tells(Start.told), inEveryPack, SignDowntime},
	KindWorkspace: {on((*State).tiedToWorkspace), tells(Workspace.told), inEveryPack, SignSetting},
	KindOutage:    {on((*State).outageChanged), tells(Outage.told), inEveryPack, SignDowntime},
	KindClock:     {changesNothing, tells(Clock.told), inEveryPack, SignUpkeep},
	KindReindex:   {on((*State).reindexed), tellReindex, inPacksByPeriod, SignUpkeep},

	KindKey:     {on((*State).keyRotated), tells(rotationTold), inEveryPack, SignUpkeep},
	KindRestore: {on((*State).restored), tells(restoreTold), inEveryPack, SignUpkeep},

	KindPolicy:   {on((*State).policyChanged), tells(Policy.told), inEveryPack, SignUnsignedPolicy},
	KindProposal: {on((*State).policyProposed), tells(proposalTold), inEveryPack, NoSign},
	KindStop:     {on((*State).stopped), tells(Stop.told), withTheSessionsItStops, SignStop},
	KindHold:     {on((*State).holdPlaced), tells(Hold.told), inPacksByPeriod, SignRetention},
	KindPrices:   {changesNothing, tells(Prices.told), inPacksByPeriod, SignSetting},

	KindAccount: {on((*State).accountChanged), tells(accountTold), withItsSignatures, SignRoleChange},
	KindAccess:  {changesNothing, tellAccess, inItsOwnPeriod, SignLockout},
	KindLogin:   {changesNothing, tells(LoginTerms.told), inEveryPack, SignSetting},

	KindSecondFactor: {on((*State).secondFactorSet), tells(SecondFactor.told), inEveryPack, SignSetting},

	KindRequest:    {changesNothing, tells(Request.told), inItsOwnPeriod, NoSign},
	KindResponse:   {changesNothing, tells(Response.told), inItsOwnPeriod, NoSign},
	KindObjection:  {changesNothing, tells(Objection.told), inItsOwnPeriod, SignProxyRefusal},
	KindDeployment: {changesNothing, tells(Deployment.told), inPacksByPeriod, NoSign},
	KindVault:      {on((*State).vaultRevised), tells(VaultRevision.told), inEveryPack, SignSetting},

	KindPassFailed: {changesNothing, tells(PassFailed.told), inItsOwnPeriod, NoSign},
	KindPass:       {changesNothing, tells(Pass.told), inItsOwnPeriod, NoSign},
	KindToolList:   {on((*State).toolsListed), tells(ToolList.told), inEveryPack, SignSetting},

	KindNotice:     {changesNothing, tells(Notice.told), inItsOwnPeriod, NoSign},
	KindCheckpoint: {changesNothing, tellCheckpoint, inItsOwnPeriod, NoSign},
	KindExport:     {changesNothing, tellExport, inItsOwnPeriod, NoSign},

	// Documents are read from the log, with their signatures, which are what a review lists.
	evidence.KindAudit:     {changesNothing, tellsDocument("the audit-trail review"), inPacksByPeriod, NoSign},
	evidence.KindPlan:      {changesNothing, tellsDocument("the pilot plan"), inPacksByPeriod, NoSign},
	evidence.KindResult:    {changesNothing, tellsDocument("the result of the pilot"), inPacksByPeriod, NoSign},
	evidence.KindRetention: {on((*State).periodProposed), tellRetention, inPacksByPeriod, NoSign},
	evidence.KindErasure:   {changesNothing, tellErasure, withTheSessionsItErased, NoSign},
	evidence.KindSignature: {foldSignature, call.Tell, withItsSubject, SignOfItsAct},

	evidence.KindAccessReview: {changesNothing, tellAccessReview, inPacksByPeriod, NoSign},
	evidence.KindCriticality:  {on((*State).criticalityProposed), tellCriticality, withItsWorkflow, NoSign},
}

// Sign is a warning sign that an audit-trail review looks for. Package audit describes each.
type Sign string

// The signs among the entries that belong to no session.
const (
	SignRoleChange     Sign = "role_change"
	SignLockout        Sign = "lockout"
	SignProxyRefusal   Sign = "proxy_refusal"
	SignStop           Sign = "emergency_stop"
	SignUnsignedPolicy Sign = "unsigned_policy"
	SignPolicyChange   Sign = "policy_change"
	SignSetting        Sign = "setting_change"
	SignPilot          Sign = "pilot_signature"
	SignDowntime       Sign = "downtime"
	SignUpkeep         Sign = "clock_or_reindex"
	SignRetention      Sign = "retention"

	NoSign       Sign = "(none)"
	SignOfItsAct Sign = "(by act)" // see authority.Act
)

// SignOf returns the sign under which a review lists the entries of a kind.
func SignOf(kind string) Sign { return kinds[kind].sign }

// ReviewedKinds lists the kinds that have a sign.
func ReviewedKinds() (reviewed []string) {
	for name, k := range kinds {
		if k.sign != NoSign {
			reviewed = append(reviewed, name)
		}
	}
	return reviewed
}

// A folder takes an entry into the state.
type folder func(*State, evidence.Entry) error

func changesNothing(*State, evidence.Entry) error { return nil }

// on makes a folder for entries whose data is a T.
func on[T any](apply func(*State, call.Stamp, T)) folder {
	return func(s *State, e evidence.Entry) error {
		return fold.With(e, func(data T) { apply(s, call.Stamp{Seq: e.Seq, Time: e.Time}, data) })
	}
}

func foldSignature(s *State, e evidence.Entry) error {
	signature, _, err := evidence.ParseSignature(e)
	if err != nil {
		return err
	}
	switch signature.Act {
	case evidence.ActRelease:
		s.stopReleased(signature)
	case evidence.ActReleaseHold:
		s.Retention.holdReleased(signature)
	case evidence.ActRetention:
		s.Retention.periodSigned(signature)
	case evidence.ActCriticality:
		s.criticalitySigned(signature)
	case evidence.ActConfirm:
		return s.holderConfirmed(signature)
	case evidence.ActPolicy:
		return s.proposalSigned(signature)
	default:
		if !signature.Act.OnDocument() {
			return fold.UnknownAct(signature.Act)
		}
	}
	return nil
}

func errNoSubject(s evidence.Signature) error {
	return fmt.Errorf("the act %s has nothing to apply to", s.Act)
}
