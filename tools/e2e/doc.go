// Package e2e tests payonce together with other software: routers, an ORM and a
// browser. It is a module of its own, which is never published, so that those
// libraries stay out of every user's go.sum.
//
// Tests that need Chromium have the build tag "browser".
package e2e
