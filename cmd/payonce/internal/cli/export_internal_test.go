package cli

// Protocols lets the tests build an app for each protocol that simulate offers.
var Protocols = protocols

// LoopbackURL lets the tests try other hosts without any risk of a request to them.
var LoopbackURL = loopbackURL
