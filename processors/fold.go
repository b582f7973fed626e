package processors

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/sakia-go/sakia/internal/typed"
	"github.com/sakia-go/sakia/route"
)

// foldProperty has a group's total while it grows. Writing that as the body each time would take quadratic time.
const foldProperty = "SakiaFold"

type folded[Total any] struct{ total Total }

// Fold keeps the first exchange, with a body that f has computed from all the bodies, starting from the zero Total. A group
// that has been saved is folded again after a restart, so f should depend on nothing but its arguments.
func Fold[Total, In any](f func(Total, In) (Total, error)) Strategy {
	total := func(group *route.Exchange) Total {
		so, _ := group.Property(foldProperty).(folded[Total])
		return so.total
	}
	s := Strategy{
		Add: func(ctx context.Context, group, next *route.Exchange) (*route.Exchange, error) {
			var sum Total
			if group != nil {
				sum = total(group)
			}
			in, err := typed.Read[In](ctx, next)
			if err == nil {
				sum, err = f(sum, in)
			}
			if group = cmp.Or(group, next); err == nil {
				group.Properties()[foldProperty] = folded[Total]{sum}
			}
			return group, err
		},
		show:    func(group *route.Exchange) error { return typed.Write(group, total(group)) },
		mistake: errors.Join(typed.Check(reflect.TypeFor[Total]()), typed.Check(reflect.TypeFor[In]())),
	}
	s.Complete = func(group *route.Exchange) error {
		defer delete(group.Properties(), foldProperty)
		return s.show(group)
	}
	if f == nil {
		s.mistake = errors.New("the function to fold with is nil")
	}
	return s
}
