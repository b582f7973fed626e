//go:build !sakia_core

package edition

// Core reports whether this is the core build.
const Core = false
