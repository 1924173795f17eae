# Any other call waits for QA, which signs only the calls that a case asked for.
version: 1
unmatched: {approvers: [{role: qa}]}
rules:
  - {name: list, tier: read, tools: [glob], then: allow, why: Changes nothing.}
  - {name: harmless, tier: read, tools: [bash], when: 'input.command in ["echo allowed", "sleep 90"]', then: allow, why: Changes nothing.}
  - {name: refused, tier: reserved, tools: [bash], when: 'input.command == "echo denied"', then: deny, why: A test of denials.}
