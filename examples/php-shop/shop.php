<?php
// A ticket shop on "payonce serve". Run it with: php -S 127.0.0.1:8000 shop.php
http_response_code(500); // With display_errors on, PHP would answer 200 after an exception.
$db = new PDO('sqlite:' . (getenv('SHOP_DB') ?: sys_get_temp_dir() . '/php-shop.sqlite'));
$db->exec('CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY);
           CREATE TABLE IF NOT EXISTS tickets (reference TEXT, amount INTEGER)');

function answer(int $status, string $html = ''): never {
    http_response_code($status);
    exit($html);
}

function payonce(string $method, string $path, ?array $body = null): array {
    $http = ['method' => $method, 'content' => $body ? json_encode($body) : '', 'ignore_errors' => true,
        'header' => ['Authorization: Bearer ' . getenv('PAYONCE_API_KEY'), 'Content-Type: application/json']];
    $json = @file_get_contents(getenv('PAYONCE_URL') . $path, false, stream_context_create(['http' => $http]));
    $result = json_decode($json ?: '', true) ?? ['code' => 'unavailable', 'detail' => 'payonce did not answer'];
    return isset($result['code']) ? answer(502, htmlspecialchars($result['detail'])) : $result;
}

function is_authentic(string $id, string $body): bool {
    $time = $_SERVER['HTTP_WEBHOOK_TIMESTAMP'] ?? '';
    $key = base64_decode(substr(getenv('PAYONCE_EVENT_SECRET'), strlen('whsec_')));
    $expected = 'v1,' . base64_encode(hash_hmac('sha256', "$id.$time.$body", $key, true));
    $matches = array_filter(explode(' ', $_SERVER['HTTP_WEBHOOK_SIGNATURE'] ?? ''), fn($s) => hash_equals($expected, $s));
    return $key !== '' && $matches && abs(time() - (int) $time) <= 300;
}

switch ($_SERVER['REQUEST_METHOD'] . ' ' . strtok($_SERVER['REQUEST_URI'], '?')) {
case 'GET /':
    answer(200, '<form method="post" action="/buy"><button>Buy a ticket for 5,000 FCFA</button></form>');

case 'POST /buy':
    $reference = 'T-' . bin2hex(random_bytes(8));
    $checkout = payonce('POST', '/v1/checkouts', [
        'account' => getenv('PAYONCE_ACCOUNT') ?: 'wave',
        'reference' => $reference,
        'amount' => ['minor' => 5000, 'currency' => 'XOF'],
        'return_url' => (getenv('SHOP_URL') ?: 'http://127.0.0.1:8000') . "/thanks?ticket=$reference",
    ]);
    header('Location: ' . $checkout['url']);
    answer(303);

case 'GET /thanks': // This page only tells the buyer. The event makes the ticket.
    $order = payonce('GET', '/v1/orders/' . rawurlencode($_GET['ticket'] ?? '') . '?refresh=true');
    answer(200, 'Your order is ' . htmlspecialchars($order['state']) . '.');

case 'POST /payonce':
    [$id, $body] = [$_SERVER['HTTP_WEBHOOK_ID'] ?? '', file_get_contents('php://input')];
    is_authentic($id, $body) || answer(401);
    ['type' => $type, 'data' => $data] = json_decode($body, true);
    // An event can come again. Its id and its effect commit together, or neither does.
    $db->beginTransaction();
    $seen = $db->prepare('INSERT INTO events VALUES (?) ON CONFLICT DO NOTHING');
    $seen->execute([$id]);
    if ($seen->rowCount() === 1 && $type === 'payment.succeeded') {
        $db->prepare('INSERT INTO tickets VALUES (?, ?)')->execute([$data['reference'], $data['amount']['minor']]);
    }
    $db->commit();
    answer(204);
}
answer(404);
