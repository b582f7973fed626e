// Package bench compares Sakia with stock Watermill, within one run. See docs/performance.md.
package bench
