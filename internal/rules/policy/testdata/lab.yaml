# A stability laboratory's assistant.
version: 1
started_by: analyst
workflows:
  - name: stability
    agents: [agent_01Stability]
    metadata: {lab: "2"}
unmatched:
  approvers: [{role: lab-lead}]
  expire: 3d
rules:
  - name: browse
    tier: read
    tools: [bash]
    commands: [ls, cat, wc]
    then: allow
    why: These commands change nothing.
  - {name: guidance, tier: read, tools: [web_fetch], hosts: ["*.ich.org"], then: allow, why: Published guidance.}
  - {name: notes, tier: draft, tools: [write, edit], paths: ["/mnt/notes/**"], then: allow, why: Working notes.}
  - name: amend-result
    tier: controlled
    tools: ["mcp:lims/amend_result"]
    when: input.status != "draft"
    then: review
    why: The result has been reported.
    review:
      approvers: [{role: qa, count: 2}, {role: lab-lead}]
      escalate: {after: 30m, to: site-qa}
      expire: 8h
    record: {system: lims, id: input.result_id, version: input.revision}
  - {name: certify, tier: reserved, tools: ["mcp:lims/sign_*"], then: deny, why: An analyst signs in the LIMS.}
