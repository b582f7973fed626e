// Package route is Sakia's engine: the [Exchange] that carries a message, the [Processor] that works on it, the
// [Component] that connects to a system, and the [Engine] that runs routes. Each route is a Watermill handler, which
// runs on a Router if the engine is mounted on one or the route has middleware.
//
// A source message is acknowledged only when it is safe, meaning that everything it caused is persistent. The messages
// of one [Lane], such as a Kafka partition, keep their order even though many are in flight. Write routes with package
// dsl. What you need from this package depends on the task:
//
//   - To run routes: [NewEngine], [With] and the other options, [Engine.Add] and [Engine.Run].
//   - To write a step: [ProcessorFunc], the body and [Headers] of an [Exchange], and [Permanent].
//   - To observe and control an engine: [Engine.Health], [Engine.Taps] and [Engine.Control].
//   - To write a component: [NewComponent], [Source], [Intake], [Sender] and [Shared].
//   - To write a pattern with steps of its own: [Scope], [Each], [Catch], [Queue] and [GroupStore].
package route
