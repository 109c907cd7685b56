// Package compat holds today's code to what every release promised: programs
// that follow its docs keep working, and the data that it stored opens whole. It takes
// each release from git history, so its tests have the build tag "compat". Run
// them with .ci/compat, after "git fetch --unshallow" in a shallow clone.
//
// A release's programs and today's run on a real Postgres and Redis. The release's worker
// is killed among open work of every kind, which today's must finish exactly once after
// the migration. Each name, command and flag that the release's docs show must keep its
// meaning, and its examples must build. Of the built-in adapters, only Wave's is run.
//
// In compat_test.go, add each new release to releases, and each break that the changelog
// tells of to announced. The releases' files are kept in the user's cache directory,
// under payonce/releases.
package compat
