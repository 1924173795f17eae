# A call that no rule covers waits for a person.
version: 1
rules:
  - {name: good-lot, tier: draft, tools: ["custom:*"], when: input.lot == "good", then: allow, why: Harmless.}
  - {name: bad-lot, tier: controlled, tools: ["custom:*"], when: input.lot == "bad", then: deny, why: The lot is quarantined.}
  - {name: release, tier: reserved, tools: ["mcp:qms/release_batch", "custom:release"], then: deny, why: A person releases batches.}
