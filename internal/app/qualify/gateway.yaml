version: 1
systems:
  - name: qms
    mcp: QUALITY_SYSTEM
    token_env: CREDENTIAL_VARIABLE
    lookup: {tool: get_deviation, arguments: {deviation_id: id}}
    version: answer.version
    values: answer.fields
rules:
  - name: change
    tier: controlled
    tools: ["mcp:qms/update_deviation"]
    then: review
    why: Changes a controlled record.
    review: {approvers: [{role: qa}, {role: process-owner}]}
    record:
      system: qms
      id: input.deviation_id
      version: input.expected_version
      values: input.changes
      new_version: result.version
      audit_id: result.audit_id
