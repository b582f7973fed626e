// Package processors holds the routing and translation patterns, one to a file.
//
// Each is a [route.Processor] that works without the builder, and any may be nested in any other.
// Give a pattern its child steps as a [route.Sequence], which keeps their order and handles their
// failures. Most programs reach the patterns through package dsl.
package processors
