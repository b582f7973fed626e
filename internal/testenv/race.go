//go:build race

package testenv

// Slowdown divides the largest numbers of messages, which would take minutes under the race detector.
const Slowdown = 10
