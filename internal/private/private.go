// Package private has the argument of route.Internal. Only Sakia's own packages can import it, and so only they can make that call.
package private

// Access is the type of [Key].
type Access struct{ _ struct{} }

// Key is the argument.
var Key Access

// Driver is "router" in the runner that the fault suite links to test that driver. Every route is then on Watermill's
// Router, as one with middleware is.
var Driver string
