// Package faults is the fault suite. It runs the real binary against real servers, injects failures while numbered
// messages flow, and then reads the brokers to check what arrived. See docs/guarantees.md.
package faults
