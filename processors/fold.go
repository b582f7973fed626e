package processors

import (
	"cmp"
	"context"
	"errors"
	"reflect"

	"github.com/sakia-go/sakia/internal/typed"
	"github.com/sakia-go/sakia/route"
)

// foldProperty stores a group's running total. Writing the total to the body for each member would take quadratic time.
const foldProperty = "SakiaFold"

type folded[Total any] struct{ total Total }

// Fold returns a strategy that reduces the bodies to one value, by calling f for each body, starting from the zero
// Total. The result is the first exchange, with the total as its body.
//
// After a restart, a saved group is folded again from its members, so f should depend only on its arguments.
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
