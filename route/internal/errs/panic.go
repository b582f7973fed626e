package errs

import (
	"errors"
	"fmt"
	"runtime"
	"strings"
)

// ErrStreamed is raised as a panic, since the methods that read a body have no error to return, and
// an empty body in its place could be sent on.
var ErrStreamed = errors.New("the message is above the size limit, so only a streaming split can read it")

// Guarded runs f, and returns a panic in it as an error.
func Guarded(f func() error) (err error) {
	defer CatchPanic(&err)
	return f()
}

// CatchPanic turns a panic into an error, when it is deferred.
func CatchPanic(err *error) {
	if v := recover(); v == ErrStreamed { //nolint:errorlint // it is never wrapped
		*err = Permanent(ErrStreamed)
	} else if v != nil {
		*err = Permanent(fmt.Errorf("panic%s: %w", panicSite(), Confidential(fmt.Errorf("%v", v))))
	}
}

// panicSite finds the code that panicked, from within the deferred function that recovers.
func panicSite() string {
	var callers [16]uintptr
	frames := runtime.CallersFrames(callers[:runtime.Callers(3, callers[:])])
	for frame, more := frames.Next(); more; frame, more = frames.Next() {
		if !strings.HasPrefix(frame.Function, "runtime.") && !strings.HasPrefix(frame.Function, "internal/runtime") {
			return fmt.Sprintf(" at %s:%d", frame.File, frame.Line)
		}
	}
	return ""
}
