// Package route is Sakia's engine: the [Exchange] that carries a message, the [Processor] that works
// on it, the [Component] that connects to a system, and the [Engine] that runs routes as handlers on
// a Watermill Router.
//
// A source is acknowledged only when everything that follows from its message is safe, and the
// messages of one [Lane] keep their order although many are in flight. Start with [NewEngine], and
// write the routes with package dsl.
package route
