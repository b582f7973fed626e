// Package private defines the key that route.Internal requires, and types that its internal API uses. Only Sakia's own
// packages can import this package, so only they can call route.Internal.
package private

// Access is the type of [Key].
type Access struct{ _ struct{} }

// Key is the argument to pass to route.Internal.
var Key Access

// Driver is empty, except in a runner that the fault suite builds, where the linker sets it to "router". Every route
// then runs on Watermill's Router, as a route with middleware always does, so that the suite can test that driver.
var Driver string
