//go:build !race

package testenv

// Slowdown is the factor by which the largest tests reduce their number of messages. It is 1 without the race detector.
const Slowdown = 1
