-- The old totals and search go first, so that the steps after this one fire none of their triggers.
DROP FUNCTION payonce.note_payment_change, payonce.index_purged, payonce.index_declaration CASCADE;
DROP FUNCTION payonce.index_backlog, payonce.terms_of_declaration, payonce.search_terms, payonce.id_term, payonce.search_words;
DROP TABLE payonce.tally, payonce.payment_totals, payonce.webhook_totals, payonce.payment_changes,
    payonce.payment_terms, payonce.declaration_terms, payonce.search_backlog;
