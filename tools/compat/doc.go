// Package compat holds today's code to what every release promised: programs
// written for it keep working, and so does the data that it stored. It takes
// each release from git history, so its tests have the build tag "compat". Run
// them with .ci/compat; docs/upgrading.md says what they check.
package compat
