// Package processors implements the routing and translation patterns, one in each file.
//
// Each pattern is a [route.Processor] that works without the builder, and any pattern may be nested in any other. Pass
// a pattern its child steps as a [route.Sequence], which keeps messages in order and handles failures. Most programs
// use the patterns through package dsl.
package processors
