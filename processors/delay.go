package processors

import (
	"context"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/internal/option"
	"github.com/sakia-go/sakia/route"
)

// Delay makes each exchange wait, which also delays the later messages of its lane. e gives a [time.Duration], a number
// of milliseconds, or text such as 5s.
func Delay(e route.Expression) route.Processor {
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		d, err := duration(ctx, e, ex)
		if err != nil {
			return err
		}
		return backoff.Sleep(ctx, d)
	})
}

// Duration converts a value to a duration as [Delay] does. Nil and negative numbers give 0.
func Duration(v any) (time.Duration, error) {
	if d, ok := v.(time.Duration); ok || v == nil {
		return d, nil
	}
	if n, err := java.Int(v); err == nil && n <= 0 {
		return 0, nil
	}
	d, err := option.Duration(route.Text(v))
	if err != nil {
		return 0, java.Raise(java.TypeConversion, err)
	}
	return d, nil
}

func duration(ctx context.Context, e route.Expression, ex *route.Exchange) (time.Duration, error) {
	v, err := e.Evaluate(ctx, ex)
	if err != nil {
		return 0, err
	}
	return Duration(v)
}

// Postpone stores each exchange in the state layer, and sends it through steps once d has passed since its arrival. The
// exchange itself ends at this step, so the source message is acknowledged without waiting for d.
func Postpone(s *route.Scope, name string, d time.Duration, steps route.Processor) (route.Processor, error) {
	const dueProperty = "SakiaDue"
	waiting, err := s.Spool(s.RouteID()+"@"+name, route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		due, _ := ex.Properties()[dueProperty].(time.Time)
		if err := backoff.Sleep(ctx, time.Until(due)); err != nil {
			return err
		}
		return steps.Process(ctx, ex)
	}))
	return route.ProcessorFunc(func(ctx context.Context, ex *route.Exchange) error {
		ex.Properties()[dueProperty] = time.Now().Add(d)
		return waiting.Put(ctx, ex)
	}), err
}
