package private

import "context"

// Terms holds the options for a change to an engine's routes that only the runner needs.
type Terms struct {
	// CheckOnly builds and checks the change, but does not apply it.
	CheckOnly bool
	// KeepOrphans keeps state that no step would own after the change, as a restart does.
	KeepOrphans bool
	// Defaults, if set, replaces the engine's function for default endpoint options.
	Defaults func(scheme, option string) string
	// Record, if set, is called once the change has passed its checks. If it returns an error, the change is refused.
	Record func() error
}

// Kept describes state that a step keeps, and that a change to the routes could leave without an owner.
type Kept struct {
	// Name is the same for every version of the step, as in "spool audit@kafka:copies".
	Name string
	// Content describes the state, as in "12 messages", or returns "" if it is empty. While stopped is false, the
	// description excludes whatever the step is about to finish by itself.
	Content func(ctx context.Context, stopped bool) (string, error)
	// Discard deletes the state. It is called after the step has stopped.
	Discard func(context.Context) error
}
