# Alerts for `kpart watch`. They expect Prometheus to scrape it under the job name kpart-watch.
groups:
  - name: kpart-watch
    rules:
      # It has no label for the fault's code, which may change as the evidence grows.
      - alert: KpartTopicFault
        expr: kpart_watch_faults > 0
        labels:
          severity: critical
        annotations:
          summary: The keys of {{ $labels.topic }} are split or broken.
          description: Run kpart audit on {{ $labels.topic }} for the cause and its fix.

      # The other alerts are for a watch that would miss a fault.
      - alert: KpartWatchBlind
        expr: kpart_watch_brokers_reachable == 0 or kpart_watch_topics == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: kpart watch sees no topic. Its output says why.

      - alert: KpartTopicUnseen
        expr: kpart_watch_topic_visible == 0 and ignoring (topic) kpart_watch_brokers_reachable == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: kpart watch cannot see {{ $labels.topic }}. Its output says why.

      - alert: KpartRecordsMissed
        expr: increase(kpart_watch_missed_offsets_total[15m]) > 0
        labels:
          severity: warning
        annotations:
          summary: kpart watch could not read some records of {{ $labels.topic }} in time.

      - alert: KpartWatchDown
        expr: >-
          up{job="kpart-watch"} == 0
          or absent(up{job="kpart-watch"})
          or time() - kpart_watch_last_update_timestamp_seconds > 300
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: kpart watch is not running, is stuck, or is not scraped.
