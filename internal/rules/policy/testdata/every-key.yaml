version: 1
started_by: analyst
gateway: https://gateway.example
sitting: 5m
on_bypass: record
change_control: {approver: qa}
unmatched: {approvers: [{role: qa, count: 2}, {any_of: [owner, deputy]}], escalate: {after: 1h30m, to: site-qa}, expire: 2d}
workflows:
  - name: assay
    agents: [agent_1]
    metadata: {line: 7}
    require: [proxy, requester]
    baseline:
      model: model-a
      prompt: sha256:00
      vaults: [vlt_1]
      skills: []
      servers: {lims: "https://lims.example/mcp"}
      tools: {bash: always_ask, "mcp:lims/*": disabled}
      details: {web_fetch: only ich.org}
      settings: {advisor: model-b}
      tool_lists: {qms: {get: "sha256:00"}}
      roster: {helper: {model: model-c}, idle: {}}
  - {name: rollout, metadata: {stage: two}, baseline: [{model: model-a}, {model: model-b}]}
  - {name: unpinned, agents: [agent_2]}
  - {name: rest, fallback: true}
systems:
  - {name: lims, lookup: "https://lims.example/results/{id}", version: answer.revision, values: answer.fields, token_env: HOLDPOINT_LOOKUP_LIMS}
  - name: qms
    mcp: https://qms.example/mcp
    timeout: 2m
    oauth: {token_url: "https://login.example/token", client_id: holdpoint, secret_env: HOLDPOINT_SYSTEM_QMS, scope: a b, resource: qms}
    lookup: {tool: get, arguments: {key: id}}
    version: answer.version
operations:
  - {name: label, tools: ["custom:print_label", "mcp:lims/print_*"]}
custom_tools:
  - {name: print_label, destination: Label server, record_type: label, credential: LABEL_TOKEN}
rules:
  - {name: browse, tier: read, tools: [bash], commands: [ls], read_only: true, then: allow, why: W.}
  - {name: notes, tier: draft, tools: [write], paths: ["/notes/**"], then: allow, why: W.}
  - {name: guidance, tier: read, tools: [web_fetch], hosts: [ich.org], then: allow, why: W.}
  - name: orders
    tier: draft
    tools: ["mcp:erp/order"]
    limit: {per: 24h, max: 1000.5, sum: input.total, by: session.started_by}
    then: allow
    why: W.
  - {name: keys, tier: controlled, tools: ["*"], secrets: true, then: deny, why: W.}
  - {name: sign, tier: reserved, tools: ["mcp:*/sign_*", "web_*"], then: deny, why: W.}
  - name: amend
    tier: controlled
    tools: ["mcp:*"]
    workflows: [assay]
    when: input.status != "draft"
    then: review
    why: W.
    headline: Amend result {input.id}
    review: {expire: 90s, reasons: {approve: [Checked.], deny: [Wrong result.]}}
    record:
      system: lims
      id: input.id
      version: input.revision
      values: input.changes
      old_values: input.was
      new_version: result.revision
      audit_id: result.audit
      lookup: false
