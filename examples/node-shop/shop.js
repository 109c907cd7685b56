// A ticket shop on "payonce serve". Run it with: npm install && node shop.js
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import pg from 'pg';
import { Webhook } from 'standardwebhooks';

const { PAYONCE_URL, PAYONCE_API_KEY, PAYONCE_EVENT_SECRET, DATABASE_URL } = process.env;
const { PAYONCE_ACCOUNT = 'wave', PORT = 8000, SHOP_URL = `http://127.0.0.1:${PORT}` } = process.env;
const webhook = new Webhook(PAYONCE_EVENT_SECRET);
const db = new pg.Pool({ connectionString: DATABASE_URL }).on('error', console.error);
await db.query(`CREATE TABLE IF NOT EXISTS events (id text PRIMARY KEY);
                CREATE TABLE IF NOT EXISTS tickets (reference text, amount bigint)`);

async function payonce(method, path, body) {
  const headers = { authorization: `Bearer ${PAYONCE_API_KEY}`, 'content-type': 'application/json' };
  const response = await fetch(PAYONCE_URL + path, { method, headers, body: JSON.stringify(body) });
  const result = await response.json();
  if (!response.ok) throw new Error(`${result.code}: ${result.detail}`);
  return result;
}

const routes = {
  'GET /': () => [200, '<form method="post" action="/buy"><button>Buy a ticket for 5,000 FCFA</button></form>'],

  async 'POST /buy'() {
    const reference = `T-${randomBytes(8).toString('hex')}`;
    const checkout = await payonce('POST', '/v1/checkouts', {
      account: PAYONCE_ACCOUNT, reference, amount: { minor: 5000, currency: 'XOF' },
      return_url: `${SHOP_URL}/thanks?ticket=${reference}`,
    });
    return [303, '', { location: checkout.url }];
  },

  // This page only tells the buyer. The event makes the ticket.
  async 'GET /thanks'(request, url) {
    const order = await payonce('GET', `/v1/orders/${encodeURIComponent(url.searchParams.get('ticket'))}?refresh=true`);
    return [200, `Your order is ${order.state}.`];
  },

  async 'POST /payonce'(request) {
    const event = await text(request).then((body) => webhook.verify(body, request.headers)).catch(() => null);
    if (!event) return [401];
    // An event can come again. One statement is one transaction, so its id and its
    // effect commit together, or neither does.
    await db.query(`WITH unseen AS (INSERT INTO events VALUES ($1) ON CONFLICT DO NOTHING RETURNING id)
                    INSERT INTO tickets SELECT $3, $4 FROM unseen WHERE $2 = 'payment.succeeded'`,
      [request.headers['webhook-id'], event.type, event.data.reference, event.data.amount?.minor]);
    return [204];
  },
};

createServer(async (request, response) => {
  try {
    const url = new URL(request.url, SHOP_URL);
    const [status, html, headers] = (await routes[`${request.method} ${url.pathname}`]?.(request, url)) ?? [404];
    response.writeHead(status, { 'content-type': 'text/html; charset=utf-8', ...headers }).end(html);
  } catch (error) {
    console.error(error);
    response.writeHead(500).end();
  }
}).listen(PORT, '127.0.0.1');
