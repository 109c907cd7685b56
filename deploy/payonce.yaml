# docs/server.md has every key. compose.yaml sets the three variables.
public_url: https://pay.shop.example
database_url: ${DATABASE_URL:-postgres:///payonce?host=/var/run/postgresql}
redis_url: ${REDIS_URL:-redis://127.0.0.1:6379}
trusted_proxies: ["${TRUSTED_PROXY:-127.0.0.1}"]
merchants:
  shop:
    api_keys: ["${file:/etc/payonce/api-key}"]
    events:
      url: https://shop.example/payonce
      secrets: ["${file:/etc/payonce/event-secret}"]
    accounts:
      wave:
        protocol: wave
        webhook_secrets: ["${file:/etc/payonce/wave-webhook-secret}"]
        api_key: ${file:/etc/payonce/wave-api-key}
console:
  session_secret: ${file:/etc/payonce/session-secret}
  users:
    support:
      password_hash: ${file:/etc/payonce/support-hash}
      merchants: ["*"]
      roles: [support, refunds, links]
