package route

import "errors"

// Mistake is something wrong in a route's definition, with the file and line that it is in.
type Mistake struct {
	Place string
	Err   error
}

func (m *Mistake) Error() string { return m.Place + ": " + m.Err.Error() }

// Unwrap returns the mistake without its place.
func (m *Mistake) Unwrap() error { return m.Err }

// At gives a place to each error joined in err that has none yet. It returns nil for nil.
func At(place string, err error) error {
	return mapErrors(err, func(err error) error {
		if _, placed := errors.AsType[*Mistake](err); placed || place == "" {
			return err
		}
		return &Mistake{place, err}
	})
}

// mapErrors applies f to each of the errors joined in err, so that each keeps a line of its own.
func mapErrors(err error, f func(error) error) error {
	joined, ok := err.(interface{ Unwrap() []error })
	if err == nil {
		return nil
	} else if !ok {
		return f(err)
	}
	var errs []error
	for _, each := range joined.Unwrap() {
		errs = append(errs, mapErrors(each, f))
	}
	return errors.Join(errs...)
}
