// Package bench compares Sakia with its peers, and with itself at ten times the size. Every figure is a ratio between
// measurements from the same run. See docs/performance.md.
package bench
