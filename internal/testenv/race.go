//go:build race

package testenv

// Slowdown is the factor by which the largest tests reduce their number of messages. At full size they would take
// minutes under the race detector.
const Slowdown = 10
