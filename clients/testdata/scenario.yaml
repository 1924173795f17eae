# One agent for each thing that the clients' tests need. A test starts its own session.
agents:
  - definition: {id: agent_allowed, name: allowed, tools: [{type: custom, name: ship}]}
    script: [{attempt: [{tool: "custom:ship", input: {lot: good}}]}]
  - definition: {id: agent_denied, name: denied, tools: [{type: custom, name: ship}]}
    script: [{attempt: [{tool: "custom:ship", input: {lot: bad}}]}]
  - definition: {id: agent_reviewed, name: reviewed, tools: [{type: custom, name: ship}]}
    script: [{attempt: [{tool: "custom:ship", input: {lot: new}}]}]
  - definition: {id: agent_asks, name: asks, tools: [{type: custom, name: ship, permission_policy: {type: always_ask}}]}
    script: [{attempt: [{tool: "custom:ship", input: {lot: new}}]}]
  - definition: {id: agent_twins, name: twins, tools: [{type: custom, name: ship}]}
    script: [{attempt: [{tool: "custom:ship", input: {lot: new}}, {tool: "custom:ship", input: {lot: new}}]}]
  - definition: {id: agent_large, name: large, tools: [{type: custom, name: ship}]}
    script:
      - attempt:
          - tool: "custom:ship"
            input: '{"lot": "good", "serial": 12345678901234567890123, "note": "\" 12345678901234567890123", "kg": 1.5e3}'
  - definition: {id: agent_namesake, name: namesake, tools: [{type: custom, name: read}]}
    script: [{attempt: [{tool: "custom:read", input: {lot: bad}}]}]
  - definition: {id: agent_built_in, name: built-in, tools: [{type: agent_toolset_20260401}]}
    script: [{attempt: [{tool: bash, input: {command: echo built-in}}]}]

# For the agent that each SDK creates through the proxy. The Go SDK's test is cmd/holdpoint/proxy_test.go.
scripts:
  on-defaults:
    - attempt: [{tool: bash, input: {command: rm -r /mnt/session/uploads}}]
    - attempt: [{tool: "mcp:qms/update_deviation", input: {id: DEV-1}}]
    - attempt: [{tool: "mcp:qms/release_batch", input: {lot: good}}]
    - attempt: [{tool: "custom:release", input: {lot: good}}]
    - attempt: [{tool: "custom:ship", input: {lot: bad}}]
    - attempt: [{tool: "custom:ship", input: {lot: new}}]
