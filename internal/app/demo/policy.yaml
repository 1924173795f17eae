# The demo's policy: rules for each tier, and two signatures for a change to them.
# The demo adds `systems`, with the address of its example quality system.
version: 1
change_control: {approver: qa}
workflows:
  - {name: deviations, agents: [agent_deviation_assistant]}
rules:
  - name: literature
    tier: read
    tools: [web_fetch]
    hosts: [pubmed.ncbi.nlm.nih.gov]
    then: allow
    why: A public source.
  - name: read-records
    tier: read
    tools: ["mcp:qms/get_*"]
    then: allow
    why: Reading changes no record.
  - name: drafts
    tier: draft
    tools: [write, edit]
    paths: ["/mnt/session/outputs/drafts/**"]
    then: allow
    why: A draft is not a record.
  - name: change-record
    tier: controlled
    tools: ["mcp:qms/update_deviation"]
    then: review
    why: This changes a controlled record.
    headline: Update deviation {input.deviation_id}
    review:
      approvers: [{role: qa}, {role: process-owner}]
      escalate: {after: 1h}
      expire: 1d
      reasons: &deviation-reasons
        approve: [The change matches the investigation., I checked the values against the batch record.]
        deny: [The investigation does not support this., This is the wrong record.]
    record:
      system: qms
      id: input.deviation_id
      version: input.expected_version
      values: input.changes
      new_version: result.version
      audit_id: result.audit_id
  - name: amend-record
    tier: controlled
    tools: ["custom:amend_deviation"]
    then: review
    why: This changes a controlled record.
    headline: Amend deviation {input.deviation_id}
    review:
      approvers: [{role: qa}]
      escalate: {after: 20m}
      expire: 1d
      reasons: *deviation-reasons
    record:
      system: qms
      id: input.deviation_id
      version: input.expected_version
      values: input.changes
      new_version: result.version
      audit_id: result.audit_id
  - name: change-procedure
    tier: controlled
    tools: [write, edit]
    paths: ["/mnt/session/outputs/procedures/**"]
    then: review
    why: People work by this procedure.
    headline: Change the procedure {input.file_path}
    review:
      approvers: [{role: qa}, {role: process-owner}]
      escalate: {after: 30m}
      expire: 1d
      reasons:
        approve: [The wording matches the agreed corrective action.]
        deny: [This needs a change request first.]
  - name: batch-release
    tier: reserved
    tools: ["mcp:qms/release_batch"]
    then: deny
    why: Only a Qualified Person releases a batch, in the quality system.
