# Prometheus alert rules for Holdpoint. Name this file under rule_files.
# They assume one scrape job for each store, and that each job's name begins with "holdpoint".
groups:
  - name: holdpoint-control
    rules:
      - alert: HoldpointWasBypassed
        # What a server finds as it starts may be counted before the first scrape, and is then no increase.
        expr: >-
          max by (job) (increase(holdpoint_bypasses_total[15m]) > 0
          or (holdpoint_bypasses_total > 0 and time() - process_start_time_seconds < 900))
        labels: {severity: critical}
        annotations: {summary: "A call or a session went around Holdpoint. Open its exception."}
      - alert: HoldpointHasAStop
        expr: max by (job) (holdpoint_emergency_stops) > 0
        labels: {severity: warning}
        annotations: {summary: "An emergency stop is in force."}
      - alert: HoldpointOnlyObserves
        expr: max by (job) (holdpoint_observing) == 1
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Holdpoint answers nothing. Silence this alert until you go live."}
      - alert: HoldpointRefusesOften
        expr: max by (job, at) (increase(holdpoint_refusals_total[15m])) > 20
        labels: {severity: warning}
        annotations: {summary: "There were over 20 refusals in 15 minutes. The feed says whose."}
      - alert: HoldpointCallWaitsLong
        expr: max by (job) (holdpoint_oldest_pending_age_seconds) > 14400
        labels: {severity: warning}
        annotations: {summary: "A call has waited for a person for over 4 hours."}

  - name: holdpoint-service
    rules:
      - alert: HoldpointIsNotScraped
        expr: absent(up{job=~"holdpoint.*"})
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "No scrape job's name begins with holdpoint, so no other alert can be trusted."}
      - alert: HoldpointHasNoLeader
        expr: max by (job) (up{job=~"holdpoint.*"}) unless min by (job) (holdpoint_pulse_age_seconds) < 30
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "No server watches the platform, so calls wait."}
      - alert: HoldpointLostAReplica
        expr: max by (job) (holdpoint_replicas) < max by (job) (max_over_time(holdpoint_replicas[1d]))
        for: 10m
        labels: {severity: warning}
        annotations: {summary: "Fewer servers run than did in the last day."}
      - alert: HoldpointKeepsChangingLeader
        expr: max by (job) (changes(holdpoint_leader_start_time_seconds[15m])) > 4
        labels: {severity: warning}
        annotations: {summary: "The leader changed over 4 times in 15 minutes."}
      - alert: HoldpointCannotReachPlatform
        expr: min by (job) (holdpoint_platform_up) == 0
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "The platform is down, or refuses the credentials. Run holdpoint doctor."}
      - alert: HoldpointIsBehind
        expr: max by (job) (holdpoint_sync_lag_seconds) > 90
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "Active sessions are read late."}
      - alert: HoldpointAnswerIsStuck
        expr: max by (job) (holdpoint_oldest_outbox_age_seconds) > 900
        labels: {severity: warning}
        annotations: {summary: "An answer has not reached the platform in 15 minutes."}
      - alert: HoldpointNoticesFail
        expr: max by (job) (holdpoint_failing_channels) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Notices are not getting through."}
      - alert: HoldpointCheckpointsFail
        expr: max by (job) (holdpoint_checkpoint_folder_failing) > 0
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "Checkpoints are not reaching their folder."}
      - alert: HoldpointReplicaNeedsCare
        expr: holdpoint_store_up == 0 or holdpoint_policy_differs == 1
        for: 15m
        labels: {severity: warning}
        annotations: {summary: "A server cannot use the store, or its policy file is not in force."}
