# promtool test rules alerts_test.yml: each alert fires, and ends once its cause is mended.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'payonce_failing{account="wave",topic="checkouts",instance="a"}', values: 20x30 stale}
      - {series: 'payonce_failing{account="wave",topic="checkouts",instance="b"}', values: 20x30 stale}
    alert_rule_test:
      - alertname: CheckoutsFail
        eval_time: 2m
        exp_alerts: [{exp_labels: {account: wave}, exp_annotations: {summary: "Buyers cannot pay. payonce doctor has the provider's answer."}}]
      - {alertname: CheckoutsFail, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_failing{account="wave",topic="webhooks"}', values: 1x30 stale}
    alert_rule_test:
      - alertname: WebhooksDoNotArrive
        eval_time: 11m
        exp_alerts: [{exp_labels: {account: wave}, exp_annotations: {summary: "Only polling finds payments. Run payonce doctor --probe."}}]
      - {alertname: WebhooksDoNotArrive, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_wrong_secret{account="wave"}', values: 1x30 stale}
    alert_rule_test:
      - alertname: WrongWebhookSecret
        eval_time: 3m
        exp_alerts: [{exp_labels: {account: wave}, exp_annotations: {summary: "Give the account the webhook secret in the provider's dashboard."}}]
      - {alertname: WrongWebhookSecret, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_webhooks_total{account="quiet",verdict="unavailable"}', values: 1x60}
      - {series: 'payonce_webhooks_total{account="wave",verdict="accepted"}', values: 0+5x60}
    alert_rule_test:
      - alertname: WebhooksAreRefused
        eval_time: 3m
        exp_alerts: [{exp_labels: {account: quiet}, exp_annotations: {summary: "Webhooks are answered 503. Check Postgres and its disk."}}]
      - {alertname: WebhooksAreRefused, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_webhooks_total{account="wave",verdict="unavailable"}', values: 1+5x30 151x30}
    alert_rule_test:
      - alertname: WebhooksAreRefused
        eval_time: 25m
        exp_alerts: [{exp_labels: {account: wave}, exp_annotations: {summary: "Webhooks are answered 503. Check Postgres and its disk."}}]
      - {alertname: WebhooksAreRefused, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_provider_call_duration_seconds_count{account="wave",result="credentials_refused"}', values: 1+1x20 21x40}
    alert_rule_test:
      - alertname: ProviderRefusesCredentials
        eval_time: 15m
        exp_alerts: [{exp_labels: {account: wave}, exp_annotations: {summary: "Status calls are refused. Correct the account's keys."}}]
      - {alertname: ProviderRefusesCredentials, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_failing_tasks{account="wave",type="payonce:event"}', values: 1x30 stale}
      - {series: 'payonce_failing_tasks{account="other",type="sms"}', values: 1x30 stale}
    alert_rule_test:
      - alertname: ShopIsNotTold
        eval_time: 6m
        exp_alerts: [{exp_labels: {account: wave}, exp_annotations: {summary: "Events do not reach the shop. Check that it is up, and its secret."}}]
      - {alertname: ShopIsNotTold, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_failing_tasks{account="wave",type="payonce:event"}', values: 1x30 stale}
      - {series: 'payonce_failing_tasks{account="wave",type="sms"}', values: 1x30 stale}
    alert_rule_test:
      - alertname: TasksKeepFailing
        eval_time: 16m
        exp_alerts: [{exp_labels: {account: wave, type: sms}, exp_annotations: {summary: "payonce doctor has the last error."}}]
      - {alertname: TasksKeepFailing, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_cases{kind="held"}', values: 1x30 0x30}
      - {series: 'payonce_cases{kind="dead"}', values: 0x60}
    alert_rule_test:
      - alertname: PaymentsNeedAPerson
        eval_time: 16m
        exp_alerts: [{exp_labels: {kind: held}, exp_annotations: {summary: "Run payonce list cases."}}]
      - {alertname: PaymentsNeedAPerson, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_backlog_age_seconds{queue="events"}', values: 0+60x30 0x30}
    alert_rule_test:
      - alertname: WorkIsLate
        eval_time: 10m
        exp_alerts: [{exp_labels: {queue: events}, exp_annotations: {summary: "Check that a worker serves the queue and, for tasks, that Redis is up."}}]
      - {alertname: WorkIsLate, eval_time: 50m}
  - interval: 1m
    input_series:
      - {series: 'payonce_backlog_size{queue="events"}', values: _x30 0x30}
    alert_rule_test:
      - alertname: NoWorker
        eval_time: 3m
        exp_alerts: [{exp_labels: {}, exp_annotations: {summary: "No worker reports, or none reaches Postgres. Nothing is credited."}}]
      - {alertname: NoWorker, eval_time: 50m}
