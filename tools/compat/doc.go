// Package compat holds today's code to what every release promised: programs
// that follow its docs keep working, and the data that it stored opens whole. It takes
// each release from git history, so its tests have the build tag "compat". Run
// them with .ci/compat; docs/upgrading.md says what they check.
package compat
