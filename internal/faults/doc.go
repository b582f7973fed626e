// Package faults is the fault suite. It runs the real binary on real servers, breaks things while
// numbered messages flow, and checks from the brokers' side what arrived. See docs/guarantees.md.
package faults
