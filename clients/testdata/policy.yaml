# A call that neither rule covers waits for a person.
version: 1
rules:
  - {name: good-lot, tier: draft, tools: ["custom:*"], when: input.lot == "good", then: allow, why: Harmless.}
  - {name: bad-lot, tier: controlled, tools: ["custom:*"], when: input.lot == "bad", then: deny, why: The lot is quarantined.}
