package private

import "context"

// Terms are those of a change to an engine's routes that only the runner needs.
type Terms struct {
	// CheckOnly builds and checks the change, and does not make it.
	CheckOnly bool
	// KeepOrphans leaves state that no step would own where it is, as a restart does.
	KeepOrphans bool
	// Defaults, if set, takes the place of the engine's.
	Defaults func(scheme, option string) string
	// Record, if set, is called when the change has passed its checks. Its error refuses the change.
	Record func() error
}

// Kept is state that a step keeps, which a change to the routes could leave without an owner.
type Kept struct {
	// Name is the same for every version of the step, as in "spool audit@kafka:copies".
	Name string
	// Content describes what there is, as in "12 messages", or returns "" for nothing. Until the step has stopped, it leaves
	// out what the step is about to finish by itself.
	Content func(ctx context.Context, stopped bool) (string, error)
	// Discard deletes it, once the step has stopped.
	Discard func(context.Context) error
}
