version: 1
unmatched: {approvers: [{role: qa}]}
systems:
  - {name: qms, lookup: "QUALITY_SYSTEM/api/deviations/{id}", version: answer.version, values: answer.fields}
rules:
  - {name: search, tier: read, tools: ["mcp:qms/search"], then: allow, why: Changes no record.}
  - name: comment
    tier: controlled
    tools: ["mcp:qms/add_comment", "custom:print_label"]
    then: review
    why: Others will rely on it.
    review: {approvers: [{role: qa}], escalate: {after: 1h}, expire: 8h}
  - name: close
    tier: controlled
    tools: ["mcp:qms/close_deviation"]
    then: review
    why: Ends an investigation.
    review: {approvers: [{role: qa}, {role: process-owner}]}
  - name: amend
    tier: controlled
    tools: ["mcp:qms/update_deviation", "custom:amend_deviation"]
    then: review
    why: Changes a controlled record.
    review: {approvers: [{role: qa}]}
    record:
      system: qms
      id: input.deviation_id
      version: input.expected_version
      values: input.changes
      new_version: result.version
      audit_id: result.audit_id
  - {name: release, tier: reserved, tools: ["mcp:qms/release_batch"], then: deny, why: A person releases batches.}
