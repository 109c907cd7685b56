package cli

// LoopbackURL lets the tests try other hosts without any risk of a request to them.
var LoopbackURL = loopbackURL
