# Pages go to PagerDuty, and the payments team gets all of its own messages in Slack. See docs/paging.md.
clusters:
  - name: prod
    alertmanager: monitoring/alertmanager-operated:9093
notifications:
  - { pagerDuty: { secretId: outrigger/pagerduty }, severities: [page] }
  - { slack: { secretId: outrigger/slack-payments }, owners: [payments] }
