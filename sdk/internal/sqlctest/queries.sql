-- name: AddTicket :one
INSERT INTO tickets (reference, seats, buyer) VALUES ($1, $2, $3) RETURNING *;

-- name: Ticket :one
SELECT * FROM tickets WHERE reference = $1;

-- name: SeatsAmong :many
SELECT * FROM seats WHERE number = ANY (@numbers::integer[]) ORDER BY number;

-- name: AddSeats :copyfrom
INSERT INTO seats (number, reference) VALUES ($1, $2);

-- name: MoveSeats :batchexec
UPDATE seats SET number = number + 100 WHERE number = $1;
