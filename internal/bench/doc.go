// Package bench measures Sakia beside its peers, and against itself at ten times the size. Every
// figure is a ratio within one run. See docs/performance.md.
package bench
