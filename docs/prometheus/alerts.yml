# Prometheus rules for payonce. Every worker reports the gauges for the whole
# installation, so they are aggregated with max.
groups:
  - name: payonce
    rules:
      - alert: CheckoutsFail
        expr: max by (account) (payonce_failing{topic="checkouts"}) > 0
        for: 1m
        annotations:
          summary: Buyers cannot pay. payonce doctor has the provider's answer.
      - alert: WebhooksDoNotArrive
        expr: max by (account) (payonce_failing{topic="webhooks"}) > 0
        for: 10m
        annotations:
          summary: Only polling finds payments. Run payonce doctor --probe.
      - alert: WrongWebhookSecret
        expr: max by (account) (payonce_wrong_secret) > 0
        for: 2m
        annotations:
          summary: Give the account the webhook secret in the provider's dashboard.
      - alert: WebhooksAreRefused
        # A counter's series begins at 1, which increase does not count.
        expr: |
          sum by (account) (
            increase(payonce_webhooks_total{verdict="unavailable"}[10m]) > 0
            or (payonce_webhooks_total{verdict="unavailable"} unless payonce_webhooks_total offset 10m)
          )
        for: 2m
        annotations:
          summary: Webhooks are answered 503. Check Postgres and its disk.
      - alert: ProviderRefusesCredentials
        expr: sum by (account) (rate(payonce_provider_call_duration_seconds_count{result="credentials_refused"}[15m])) > 0
        for: 10m
        annotations:
          summary: Status calls are refused. Correct the account's keys.
      - alert: ShopIsNotTold
        expr: max by (account) (payonce_failing_tasks{type="payonce:event"}) > 0
        for: 5m
        annotations:
          summary: Events do not reach the shop. Check that it is up, and its secret.
      - alert: TasksKeepFailing
        expr: max by (account, type) (payonce_failing_tasks{type!="payonce:event"}) > 0
        for: 15m
        annotations:
          summary: payonce doctor has the last error.
      - alert: PaymentsNeedAPerson
        expr: max by (kind) (payonce_cases) > 0
        for: 15m
        annotations:
          summary: Run payonce list cases.
      - alert: WorkIsLate
        expr: max by (queue) (payonce_backlog_age_seconds) > 120
        for: 5m
        annotations:
          summary: Check that a worker serves the queue and, for tasks, that Redis is up.
      - alert: NoWorker
        expr: absent(payonce_backlog_size)
        for: 2m
        annotations:
          summary: No worker reports, or none reaches Postgres. Nothing is credited.
