# The matrix from regulations to cases. After a change, write docs/reference/controls.md again with
#   go test ./internal/app/qualify -run Manual -update

- id: P11-10a
  clause: 21 CFR 11.10(a)
  need: Come with a test that can be repeated, and show where a record was altered or cut short.
  support: covered
  note: Against someone who has the signing key, this reaches only as far as the last checkpoint that is held elsewhere. The cases edit, delete and cut off entries, and none inserts or reorders one.
  cases: [altered-log, held-checkpoint, inspection-pack, key-rotation]
- id: P11-10b
  clause: 21 CFR 11.10(b)
  need: Give complete copies that people and programs can read.
  support: covered
  note: A copy holds what Holdpoint observed of agents' calls, and not the record system's own trail.
  cases: [inspection-pack]
- id: P11-10c
  clause: 21 CFR 11.10(c)
  need: Keep whole records within reach for as long as they must be retained.
  support: covered
  note: Holdpoint erases nothing by default. It cannot keep a host from deleting files, and backups are yours to schedule and keep. The case holds a session, and not a record.
  cases: [session-deleted, retention, backup-restore, key-rotation]
- id: P11-10d
  clause: 21 CFR 11.10(d)
  need: Let in only active, named accounts, and shut a disabled one out at once.
  support: covered
  note: The case tries a sample of the routes.
  cases: [access, gateway-credentials]
- id: P11-10e
  clause: 21 CFR 11.10(e)
  need: Log each action by the server's clock before it takes effect, and never write over an entry.
  support: covered
  note: This holds for what is done through Holdpoint. A call that the platform allows unasked is logged afterwards. The host can alter an entry, which verification exposes.
  cases: [always-ask, store-failure, manifestation, record-moved]
- id: P11-10f
  clause: 21 CFR 11.10(f)
  need: Take a call's steps in order, with one decision, and turn away a late or second one.
  support: covered
  note: The cases sign one after another, not at the same instant.
  cases: [always-ask, automatic-allow, indeterminate, high-risk, several-blockers, proxy-tools, gateway-replay, gateway-once]
- id: P11-10g
  clause: 21 CFR 11.10(g)
  need: Check a signer's authority as they sign, and keep requesters and programs from approving.
  support: covered
  note: The requester is whoever the application names at the proxy, or else the session's metadata. No case verifies a requester's ID token.
  cases: [always-ask, access, authority, limited-grant, quorum, custom-tool, emergency-stop, policy-kept, bypass-stop, proxy-answer, proxy-requester, gateway-unapproved]
- id: P11-10h
  clause: 21 CFR 11.10(h)
  need: Believe only authentic sources, and flag an answer that came from elsewhere.
  support: covered
  note: The proxy refuses an application's answer. One that is sent with a key of the workspace is detected, and is prevented only for a system behind the gateway.
  cases: [disconnect, outsider, proxy-answer, proxy-required, gateway-unapproved, gateway-replay]
- id: P11-10i
  clause: 21 CFR 11.10(i)
  need: Tie a role to a training record and an end date, after which it signs nothing.
  support: covered
  note: Both are optional, and Holdpoint does not check the training record.
  cases: [authority]
- id: P11-10j
  clause: 21 CFR 11.10(j)
  need: Record that each person has accepted what their signature commits them to.
  support: covered
  note: The words are Holdpoint's own and cannot be changed, so your written policy should cite them. Signatures from earlier releases have no acceptance before them.
  cases: [acceptance]
- id: P11-10k
  clause: 21 CFR 11.10(k)
  need: Keep the manual in step with each release, and say which controls a release affects.
  support: partly supported
  missing: A list of the controls that each release affects. The manual is versioned with the source.
- id: P11-30
  clause: 21 CFR 11.30
  need: Encrypt what crosses a network, and sign what is exported.
  support: partly supported
  missing: Enforced TLS to PostgreSQL, which is left to the database's URL.
  note: The console needs TLS off loopback, and no case shows that.
  cases: [inspection-pack]
- id: P11-50
  clause: 21 CFR 11.50
  need: Show the signer's name, the time and the meaning wherever a signed item appears.
  support: covered
  note: The cases read the call's page, the API, the line that terminals print and a pack's spreadsheet.
  cases: [manifestation, inspection-pack]
- id: P11-70
  clause: 21 CFR 11.70
  need: Tie a signature to exactly what was signed, so that it cannot be moved or edited.
  support: covered
  note: A password signature rests on the server's word and its log.
  cases: [signature-binding, altered-log]
- id: P11-100a
  clause: 21 CFR 11.100(a)
  need: Give an identity to one person for good, and leave old signatures as they are after a rename.
  support: covered
  note: The cases use local accounts. One from an identity provider is keyed on issuer and subject.
  cases: [access, manifestation]
- id: P11-100bc
  clause: 21 CFR 11.100(b), (c)
  need: Record who checked a person's identity, before that person signs.
  support: partly supported
  missing: That check for accounts that are made on the host or by an identity provider. Only those invited or reset in the console wait for it.
  cases: [authority]
- id: P11-200a1
  clause: 21 CFR 11.200(a)(1)
  need: Ask for two components to sign. Being signed in is not enough.
  support: covered
  note: The case signs with a password, not with a passkey or an identity provider.
  cases: [always-ask]
- id: P11-200a23
  clause: 21 CFR 11.200(a)(2), (3)
  need: Keep a signature to its owner, so that misuse would take two people.
  support: partly supported
  missing: A guard against whoever runs commands on the host, who can reset an account alone. The log shows the reset.
  cases: [authority, signature-binding]
- id: P11-300ab
  clause: 21 CFR 11.300(a), (b)
  need: Keep user names unique, and let credentials be checked and aged out.
  support: partly supported
  missing: Password expiry. Only grants and tokens expire.
  note: An access review has each credential's age and last use.
  cases: [access, access-review]
- id: P11-300ce
  clause: 21 CFR 11.300(c), (e)
  need: Test a device at enrolment, revoke a lost one at once, and show what it signed.
  support: covered
  note: A person's page lists what each passkey signed in a period, and no case reads that. The case's passkey is in software. Nothing tests a device again after enrolment.
  cases: [second-factor]
- id: P11-300d
  clause: 21 CFR 11.300(d)
  need: Log failed attempts, lock the account and tell someone.
  support: covered
  note: The alert needs a notification channel, and no case sends one.
  cases: [lockout]

- id: A11-1
  clause: Annex 11, 1 and 2
  need: Base each rule on a stated risk, and allow nothing that no rule covers.
  support: partly supported
  missing: A required rationale. A rule needs a tier, but one with no reason only draws a warning.
  cases: [indeterminate, permissions, open-route]
- id: A11-3
  clause: Annex 11, 3
  need: Tell the customer how it is made, what it depends on, its known defects and what data leaves the site.
  support: partly supported
  missing: An account of the development process. The manual lists known limits and the data that leaves the site, and go.mod the dependencies.
- id: A11-4
  clause: Annex 11, 4
  need: Trace requirements to tests that include error paths, and carry evidence through upgrades unchanged.
  support: covered
  note: This matrix is the trace. The project's own tests open the stores, backups and packs of the earlier release, and no case does.
  cases: [unknown-value, disconnect, store-failure]
- id: A11-5
  clause: Annex 11, 5
  need: Take in the platform's events whole and once each, and flag what it cannot account for.
  support: covered
  cases: [disconnect, unknown-value, absent-tool, subagent, restart, session-deleted]
- id: A11-6
  clause: Annex 11, 6
  need: Let a rule ask for a second, different person.
  support: covered
  cases: [quorum]
- id: A11-7
  clause: Annex 11, 7 and 17
  need: Back up while running, restore with proof of what was lost, and archive.
  support: covered
  note: The case restores into SQLite. A backup is not encrypted. Packs are the archive.
  cases: [backup-restore, inspection-pack, held-checkpoint, key-rotation]
- id: A11-8
  clause: Annex 11, 8
  need: Print clearly, and show what was changed after it was first entered.
  support: supported, no case
  note: The console's pages print. Nothing is amended in place, and a call's page keeps lapsed signatures and voided decisions.
- id: A11-9
  clause: Annex 11, 9
  need: Keep a trail that people can read, with a reason for each change.
  support: partly supported
  missing: A reason for a change of owner, and for a policy that is not under change control. On the host, the reason for a change to an account is optional.
  note: Every signature has one, and so does an administrator's change to an account.
  cases: [always-ask, trail-review, account-reason]
- id: A11-10
  clause: Annex 11, 10
  need: Change rules only under control, tie each call to its configuration, and flag drift.
  support: covered
  note: Change control and baselines apply only once the policy declares them.
  cases: [change-control, policy-change, drift]
- id: A11-11
  clause: Annex 11, 11
  need: Sum up a period's versions, changes, incidents, outages and verifications.
  support: partly supported
  missing: A record of the runs of verify. A period's report and its audit-trail review give the versions, changes, exceptions and downtime.
  cases: [counts, trail-review]
- id: A11-12
  clause: Annex 11, 12
  need: Log every change of access, and say who held which role at a past time.
  support: covered
  cases: [authority, access, account-reason]
- id: A11-13
  clause: Annex 11, 13
  need: Follow each exception to a signed disposition, with an owner, a due date and a reference.
  support: covered
  note: The owner, the date and the reference are optional.
  cases: [outsider, drift]
- id: A11-14
  clause: Annex 11, 14
  need: Link a signature to its record for good, with its date and time.
  support: covered
  note: A password signature rests on the server's word and its log.
  cases: [signature-binding, manifestation]
- id: A11-15
  clause: Annex 11, 15
  need: Keep batch release from agents, whoever approves.
  support: covered
  note: The proxy disables a reserved tool. In a session that starts another way, one that the platform runs unasked cannot be held back. Inspection finds it, and a call to it stops its session.
  cases: [reserved-tier, open-route, policy-kept, bypass-stop, proxy-tools, proxy-required]
- id: A11-16
  clause: Annex 11, 16
  need: Allow nothing because of a failure or a timeout, then catch up and record the downtime.
  support: covered
  note: Calls that the platform allows unasked go on during an outage, and are recorded afterwards.
  cases: [expiry, store-failure, restart, disconnect, emergency-stop, stop-at-limit]

- id: A11D-11a
  clause: Revised Annex 11, 11.6 to 11.9
  draft: true
  need: Require more than one factor for remote access, lock out, end idle sign-ins and log access.
  support: covered
  note: The second factor is off until you turn it on, and is for local accounts. An identity provider must ask for its own. Whoever first gives an account's password adds its first passkey.
  cases: [lockout, access, second-factor]
- id: A11D-11b
  clause: Revised Annex 11, 11.10 and 11.11
  draft: true
  need: Keep administrators from approving, and support a recurring review of access.
  support: covered
  note: Nothing reminds you that a review is due.
  cases: [access, access-review]
- id: A11D-12a
  clause: Revised Annex 11, 12.1 to 12.3
  draft: true
  need: Log who did what, in which role, when and why, in a trail that cannot be switched off.
  support: partly supported
  missing: The role behind actions that take no signature, though the log shows which roles the person held then. A reason for some of them, as under A11-9.
  cases: [record-change, store-failure, account-reason]
- id: A11D-12b
  clause: Revised Annex 11, 12.4 to 12.10
  draft: true
  need: Let the trail be searched, sorted and exported, and reviewed by someone who was not involved.
  support: covered
  note: The console lists by time. To sort in another way, download the list.
  cases: [search, inspection-pack, trail-review]
- id: A11D-13
  clause: Revised Annex 11, 13.3 to 13.8
  draft: true
  need: Authenticate afresh for each signature, show user name, role and zone, and drop a signature whose item changed.
  support: covered
  note: A change to a record is seen only where the policy gives its system a lookup. A password alone can sign, even where signing in takes a passkey too.
  cases: [always-ask, manifestation, record-moved]
- id: A22D-1
  clause: Annex 22, 1
  draft: true
  need: Record a signed statement of how critical each workflow is, and refuse writes without one.
  support: covered
  note: Writes are refused only in a workflow that requires the statement, and only those that pause. The draft keeps language models out of critical uses. Holdpoint warns of one, and neither a statement nor an approval makes it acceptable.
  cases: [criticality]
- id: A22D-3
  clause: Annex 22, 3.3
  draft: true
  need: Show each reviewer's volume, denials and time to decide.
  support: covered
  note: The case checks the counts, and not the times.
  cases: [counts]
- id: A22D-10
  clause: Annex 22, 10
  draft: true
  need: Record the model, prompt and tools behind each call, flag a change, and keep each person's review.
  support: covered
  note: A change is flagged only in a workflow that has a baseline.
  cases: [policy-change, drift, record-change]

- id: DI-ALCOA
  clause: PIC/S PI 041-1, 7.5
  need: Attribute each call to its requester, agent and approver, and keep the original bytes of every attempt.
  support: covered
  note: The requester is whoever the application names at the proxy, or else the session's metadata. It is unknown if neither names anybody.
  cases: [custom-tool, automatic-allow, unknown-value, high-risk, absent-tool, proxy-requester, gateway-change]
- id: PICS-9.5
  clause: PIC/S PI 041-1, 9.5
  need: End an approval when what it approved changes before it is used.
  support: covered
  note: A record's version is known only where the policy gives its system a lookup.
  cases: [record-moved, signature-binding, gateway-replay]
- id: PICS-9.6
  clause: PIC/S PI 041-1, 9.6
  need: Show the old and the new value, say where the old one came from, and name who allowed the change.
  support: covered
  cases: [record-change, gateway-change, gateway-mismatch]
- id: PICS-9.8
  clause: PIC/S PI 041-1, 9.8
  need: Aim a review by filters and by a random sample that can be drawn again.
  support: covered
  note: A review can be of one record, and the case reviews a period.
  cases: [record-change, trail-review]
- id: MHRA-6.13
  clause: MHRA data integrity guidance, 6.13 and 6.14
  need: Show a signature with its zone and the signer's title.
  support: covered
  note: A job title is optional, and an identity provider's is not read. An erased call keeps only its signers' user names.
  cases: [manifestation, job-title]
- id: MHRA-6.15
  clause: MHRA data integrity guidance, 6.15 and 6.16
  need: Keep each review as a signed record of what it covered and whether it found issues.
  support: covered
  cases: [record-change, trail-review]
- id: FDA-CSA
  clause: FDA, Computer Software Assurance
  need: Produce a test record with intended use, risks, results and issues, and leave the conclusion to the customer.
  support: supported, no case
  note: The report of qualify is that record. The guidance was written for makers of devices.
- id: FDA-WL
  clause: FDA warning letter 722591
  need: Let a rule demand the quality unit's signature on an agent's work, and show which text is the agent's.
  support: covered
  note: The console names the agent as the author of a proposal, and no case reads that.
  cases: [always-ask, record-change]
- id: GAMP-5
  clause: GAMP 5, second edition
  need: Keep a site's behaviour in configuration, and supply test evidence that can be reused.
  support: supported, no case
  note: Rules are a policy file, and any build can produce this report. Rules in Go and custom tools are your own code.

- id: SIG-1
  clause: Signing, two components
  need: Show what is signed and what that means, then ask for a user name and a password.
  support: covered
  note: The cases sign through the API, and do not read the console's form.
  cases: [always-ask, signature-binding]
- id: SIG-2
  clause: Signing, first and later
  need: Ask for every component at a sitting's first signing and for the password at later ones, with one signature for each call.
  support: covered
  note: A pause, a sign-out, a failed signing or another device ends the sitting. The policy can turn sittings off.
  cases: [always-ask, several-blockers, sitting]
- id: SIG-3
  clause: Signing at an identity provider
  need: Accept only a fresh login by the same person, made for this very statement.
  support: supported, no case
  note: Holdpoint checks issuer, subject, nonce, auth_time and any acr or amr that is configured, and logs those claims.
- id: SIG-4
  clause: Providers that do not prompt
  need: Refuse a login that was not fresh, and offer a credential that does not depend on the provider's prompt.
  support: supported, no case
  note: Passkeys are that credential. Holdpoint cannot detect a provider that reports a login which it never asked for, so try your own.
- id: SIG-5
  clause: Lockout
  need: Count failed sign-ins and signings together and across restarts, and log who unlocks.
  support: covered
  note: A lock also ends by itself after 15 minutes. Failures at an identity provider are that provider's to count.
  cases: [lockout]
- id: SIG-6
  clause: Manifestation
  need: Show name, user name, role, meaning, time and zone in every readable copy, of denials too.
  support: covered
  note: The cases read the call's page and the API as an auditor, the line that terminals print and a pack's spreadsheet.
  cases: [manifestation, inspection-pack]
- id: SIG-7
  clause: Time
  need: Use the server's clock, keep UTC, order by sequence, and log a clock that steps back or drifts.
  support: covered
  note: Holdpoint logs such a clock, and no case shows that.
  cases: [manifestation, altered-log]
