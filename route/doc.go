// Package route is Sakia's engine: the [Exchange] that carries a message, the [Processor] that works
// on it, the [Component] that connects to a system, and the [Engine] that runs routes. Each is a
// Watermill handler, which runs on a Router if it is mounted or has middleware.
//
// A source is acknowledged only when everything that follows from its message is safe, and the
// messages of one [Lane] keep their order although many are in flight. Write the routes with package
// dsl. What you need from here depends on the job:
//
//   - To run routes: [NewEngine], [With] and the other options, [Engine.Add] and [Engine.Run].
//   - To write a step: [ProcessorFunc], the body and [Headers] of an [Exchange], and [Permanent].
//   - To watch and steer an engine: [Engine.Health], [Engine.Taps] and [Engine.Control].
//   - To write a component: [NewComponent], [Source], [Intake], [Sender] and [Shared].
//   - To write a pattern with steps of its own: [Scope], [Each], [Catch], [Queue] and [GroupStore].
package route
