agents:
  - definition:
      id: agent_clerk
      name: clerk
      tools:
        - type: agent_toolset_20260401
        - {type: mcp_toolset, mcp_server_name: qms}
    script:
      - say: Looking at the deviation.
      - sleep: 1ms
      - delegate: checker
        steps:
          - attempt: [{tool: read, input: {file_path: sop.md}}]
      - repeat: 2
        steps:
          - attempt: [{tool: "mcp:qms/update_deviation", input: '{"id":12345678901234567890123}'}]
    sessions:
      - {title: Deviation 7, metadata: {site: cork}}
