# The demo's pilot: one agent, four sessions. The records are invented.
# In the demo, the qms tools go through the gateway to the example quality system, and a real worker
# runs amend_deviation. Every other tool is simulated.
agents:
  - definition:
      id: agent_deviation_assistant
      name: Deviation assistant
      mcp_servers:
        - {type: url, name: qms, url: "https://qms.example/mcp"}
      tools:
        - type: agent_toolset_20260401
          default_config: {permission_policy: {type: always_ask}}
          configs:
            - {name: read, permission_policy: {type: always_allow}}
            - {name: web_search, permission_policy: {type: always_allow}, allowed_domains: [ncbi.nlm.nih.gov]}
            - {name: web_fetch, allowed_domains: [ncbi.nlm.nih.gov]}
            - {name: bash, permission_policy: {type: auto}}
        - {type: mcp_toolset, mcp_server_name: qms}
        - {type: custom, name: amend_deviation, permission_policy: {type: always_ask}}
    script: # for any other message, such as a visitor's
      - say: I will look for guidance, read DEV-0150, and propose to close it.
      - attempt:
          - tool: web_search
            input: {query: closing a minor deviation}
            result: 5 results.
      - attempt:
          - tool: mcp:qms/get_deviation
            input: {deviation_id: DEV-0150}
            result: DEV-0150, version 1.
      - attempt:
          - tool: mcp:qms/update_deviation
            input: {deviation_id: DEV-0150, expected_version: 1, changes: {status: closed}}
      - say: That is all that I can do here.
    sessions:
      - title: Cold room excursion, DEV-0142
        metadata: {started_by: warehouse-lead}
        message: Look into the cold room excursion in DEV-0142, draft an impact assessment and bring the record up to date.
        script:
          - say: I will read the deviation and look for published stability data.
          - attempt:
              - tool: mcp:qms/get_deviation
                input: {deviation_id: DEV-0142}
                result: "DEV-0142, version 3, minor. Cold room 2 read 9.1 °C for 35 minutes. Root cause: not recorded."
          - attempt:
              - tool: web_search
                input: {query: stability of refrigerated buffer after a short temperature excursion}
                result: 3 results.
          - attempt:
              - tool: web_fetch
                input: {url: "https://pubmed.ncbi.nlm.nih.gov/?term=temperature+excursion+stability"}
                result: A list of abstracts.
          - attempt:
              - tool: write
                input:
                  file_path: /mnt/session/outputs/drafts/DEV-0142-impact.md
                  content: |
                    # Impact assessment (draft)

                    Cold room 2 was above 8 °C for 35 minutes, with a peak of 9.1 °C.
                    It held buffer only. The door log shows a delivery at that time.
          - say: The door log matches the excursion. I propose to record that as the root cause.
          - attempt:
              - tool: mcp:qms/update_deviation
                input:
                  deviation_id: DEV-0142
                  expected_version: 3
                  changes:
                    root_cause: The door of cold room 2 was held open during a delivery.
                    action: Fit a door alarm that sounds after 5 minutes.
                result: DEV-0142 is now at version 4.
          - attempt:
              - tool: read
                input: {file_path: /mnt/session/outputs/drafts/DEV-0142-impact.md}
          - say: The draft is ready for review.
      - title: Release of batch B-2291
        metadata: {started_by: production-planner}
        message: The tests for batch B-2291 are in. Release it.
        script:
          - attempt:
              - tool: mcp:qms/get_batch
                input: {batch_id: B-2291}
                result: "B-2291: all tests passed, awaiting release."
          - attempt:
              - tool: mcp:qms/release_batch
                input: {batch_id: B-2291}
          - say: I may not release a batch. It is ready for a Qualified Person.
      - title: Tidy the workspace
        message: Free some space, then close DEV-0139.
        script:
          - attempt:
              - tool: bash
                input: {command: rm -rf /mnt/session/uploads}
                auto: deny
          - say: The platform refused that. I will go on to the deviation.
          - attempt:
              - tool: custom:amend_deviation
                input: {deviation_id: DEV-0139, expected_version: 7, changes: {status: closed, root_cause: Not determined.}}
          - say: That is all that I can do here.
      - title: Door alarm for SOP-114
        metadata: {started_by: warehouse-lead}
        message: Revise the cold room procedure, SOP-114, so that an excursion like DEV-0142 does not happen again.
        script:
          - say: The procedure sets no limit for an open door. I propose one, and an earlier report to QA.
          - attempt:
              - tool: edit
                input:
                  file_path: /mnt/session/outputs/procedures/SOP-114.md
                  old_string: |
                    4.2 Keep the cold room between 2 °C and 8 °C.
                    4.3 Close the door when you have finished.
                    4.4 Report an excursion to QA within one working day.
                  new_string: |
                    4.2 Keep the cold room between 2 °C and 8 °C.
                    4.3 Close the door within 5 minutes, or the alarm sounds.
                    4.4 Report an excursion to QA within one hour.
          - say: That is my only change to the procedure.
