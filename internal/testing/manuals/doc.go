// Package manuals checks the promise that a program which follows a release's manual
// keeps working.
//
// Each folder of testdata is one release's manual, as a module of its own: whole
// programs as the manual had them, and fragments and tables completed into tests.
// They use the names that the manual shows, and others only where those cannot be
// used without them. CONTRIBUTING.md says when one may change.
package manuals
