// Package private has the argument of route.Internal. Only Sakia's own packages can import it, and so only they can make that call.
package private

// Access is the type of [Key].
type Access struct{ _ struct{} }

// Key is the argument.
var Key Access
