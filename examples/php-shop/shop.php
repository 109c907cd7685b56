<?php
// A ticket shop on "payonce serve". Run it with: php -S 127.0.0.1:8000 shop.php
ini_set('display_errors', '0');
set_exception_handler(function (Throwable $error) { // The cause is for the log, not for the buyer.
    error_log($error->getMessage());
    answer(503, 'We cannot take this order now. Please try again later.');
});
$db = new PDO('sqlite:' . (getenv('SHOP_DB') ?: sys_get_temp_dir() . '/php-shop.sqlite'));
$db->exec('CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY);
           CREATE TABLE IF NOT EXISTS tickets (reference TEXT, amount INTEGER)');

function answer(int $status, string $html = ''): never {
    http_response_code($status);
    exit($html);
}

function redirect(string $url): never {
    header("Location: $url");
    answer(303);
}

function create_link(array $order): string {
    $http = ['method' => 'POST', 'content' => json_encode($order), 'ignore_errors' => true, 'timeout' => 15,
        'header' => ['Authorization: Bearer ' . getenv('PAYONCE_API_KEY'), 'Content-Type: application/json']];
    $json = file_get_contents(getenv('PAYONCE_URL') . '/v1/links', false, stream_context_create(['http' => $http]));
    return json_decode($json, true)['url'] ?? throw new RuntimeException('payonce: ' . ($json ?: 'no answer'));
}

// The order is named in the address, so Back, reload and a double click stay on one order.
function reference(): string {
    return filter_input(INPUT_GET, 'order', FILTER_VALIDATE_REGEXP, ['options' => ['regexp' => '/^T-[0-9a-f]{16}$/D']])
        ?: redirect('/?order=T-' . bin2hex(random_bytes(8)));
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
    answer(200, '<form method="post" action="/buy?order=' . reference() . '"><button>Buy a ticket for 5,000 FCFA</button></form>');

case 'POST /buy': // The link's page takes the payment and tells the buyer. The event makes the ticket.
    redirect(create_link([
        'reference' => reference(), 'amount' => ['minor' => 5000, 'currency' => 'XOF'], 'description' => 'A concert ticket',
        'return_url' => getenv('SHOP_URL') ?: 'http://127.0.0.1:8000',
        ...(getenv('PAYONCE_ACCOUNT') ? ['accounts' => [getenv('PAYONCE_ACCOUNT')]] : []), // If unset, the buyer chooses among all.
    ]));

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
answer(404, 'There is no such page.');
