# Run by `promtool test rules`. Each series has one value a minute.
rule_files:
  - ../../examples/prometheus/kpart-watch.rules.yml

tests:
  - name: a fault fires at once, and a short outage does not fire
    interval: 1m
    input_series:
      - { series: 'up{job="kpart-watch"}', values: 1+0x20 }
      - { series: 'kpart_watch_last_update_timestamp_seconds{job="kpart-watch"}', values: 0+60x20 }
      - { series: 'kpart_watch_brokers_reachable{job="kpart-watch"}', values: 1 0 0 1+0x17 }
      - { series: 'kpart_watch_topics{job="kpart-watch"}', values: 1+0x20 }
      - { series: 'kpart_watch_topic_visible{job="kpart-watch",topic="orders"}', values: 1 0 0 1+0x17 }
      - { series: 'kpart_watch_missed_offsets_total{job="kpart-watch",topic="orders"}', values: 0+0x20 }
      - { series: 'kpart_watch_faults{job="kpart-watch",topic="orders"}', values: 0+0x9 2+0x10 }
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[20m])
        eval_time: 20m
        exp_samples:
          - labels: '{alertname="KpartTopicFault",alertstate="firing",job="kpart-watch",severity="critical",topic="orders"}'
            value: 11

  - name: a long outage is one alert, and not one for each topic
    interval: 1m
    input_series:
      - { series: 'up{job="kpart-watch"}', values: 1+0x20 }
      - { series: 'kpart_watch_brokers_reachable{job="kpart-watch"}', values: 0+0x9 1+0x10 }
      - { series: 'kpart_watch_topic_visible{job="kpart-watch",topic="orders"}', values: 0+0x20 }
      - { series: 'kpart_watch_missed_offsets_total{job="kpart-watch",topic="orders"}', values: 0+0x14 7+0x5 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 9m
        exp_samples:
          - { labels: '{alertname="KpartWatchBlind"}', value: 1 }
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="KpartTopicUnseen"}', value: 1 }
          - { labels: '{alertname="KpartRecordsMissed"}', value: 1 }

  - name: a watch that is down or stuck fires
    interval: 1m
    input_series:
      - { series: 'up{job="kpart-watch",instance="down"}', values: 0+0x20 }
      - { series: 'up{job="kpart-watch",instance="stuck"}', values: 1+0x20 }
      - { series: 'kpart_watch_last_update_timestamp_seconds{job="kpart-watch",instance="stuck"}', values: 0+0x20 }
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - { labels: '{alertname="KpartWatchDown"}', value: 2 }

  - name: so does one that is not scraped
    interval: 1m
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 6m
        exp_samples:
          - { labels: '{alertname="KpartWatchDown"}', value: 1 }
