// A ticket shop on "payonce serve". Run it with: npm install && node shop.js
import { randomBytes } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import pg from 'pg';
import { Webhook } from 'standardwebhooks';

const { PAYONCE_URL, PAYONCE_API_KEY, PAYONCE_EVENT_SECRET, DATABASE_URL } = process.env;
const { PAYONCE_ACCOUNT, PORT = 8000, SHOP_URL = `http://127.0.0.1:${PORT}` } = process.env;
const webhook = new Webhook(PAYONCE_EVENT_SECRET);
const db = new pg.Pool({ connectionString: DATABASE_URL }).on('error', console.error);
await db.query(`CREATE TABLE IF NOT EXISTS events (id text PRIMARY KEY);
                CREATE TABLE IF NOT EXISTS tickets (reference text, amount bigint)`);

async function createLink(order) {
  const headers = { authorization: `Bearer ${PAYONCE_API_KEY}`, 'content-type': 'application/json' };
  const response = await fetch(`${PAYONCE_URL}/v1/links`, { method: 'POST', headers, body: JSON.stringify(order), signal: AbortSignal.timeout(15_000) });
  if (!response.ok) throw new Error(`payonce: ${await response.text()}`);
  return (await response.json()).url;
}

const redirect = (location) => [303, '', { location }];

// The order is named in the address, so Back, reload and a double click stay on one order.
const withOrder = (route) => (request, url) => {
  const reference = url.searchParams.get('order');
  return /^T-[0-9a-f]{16}$/.test(reference) ? route(reference) : redirect(`/?order=T-${randomBytes(8).toString('hex')}`);
};

const routes = {
  'GET /': withOrder((reference) => [200, `<form method="post" action="/buy?order=${reference}"><button>Buy a ticket for 5,000 FCFA</button></form>`]),

  // The link's page takes the payment and tells the buyer. The event makes the ticket.
  'POST /buy': withOrder(async (reference) => redirect(await createLink({
    reference, amount: { minor: 5000, currency: 'XOF' }, description: 'A concert ticket', return_url: SHOP_URL,
    accounts: PAYONCE_ACCOUNT ? [PAYONCE_ACCOUNT] : undefined, // If unset, the buyer chooses among all.
  }))),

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
    const [status, html, headers] = (await routes[`${request.method} ${url.pathname}`]?.(request, url)) ?? [404, 'There is no such page.'];
    response.writeHead(status, { 'content-type': 'text/html; charset=utf-8', ...headers }).end(html);
  } catch (error) {
    console.error(error); // The cause is for the log, not for the buyer.
    response.writeHead(503, { 'content-type': 'text/plain' }).end('We cannot take this order now. Please try again later.');
  }
}).listen(PORT, '127.0.0.1');
