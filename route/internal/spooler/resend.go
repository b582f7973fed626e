package spooler

import (
	"context"
	"slices"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
	"github.com/sakia-go/sakia/internal/spool"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/status"
)

// Resend puts what a spool has set aside back in it, and waits for the outcome until nothing has moved for the
// length of patience.
func Resend(ctx context.Context, store state.Store, name string, patience time.Duration) (status.Resent, error) {
	parts, err := store.Lists(ctx, spool.Kind, name)
	if err != nil {
		return status.Resent{}, err
	}
	part := spool.NewPart(name)
	n, err := spool.Transfer(ctx, store, slices.DeleteFunc(parts, func(l state.Summary) bool { return l.Part != spool.Aside }), part)
	result := status.Resent{Waiting: n}
	for moved := time.Now(); err == nil && result.Waiting > 0 && time.Since(moved) < patience; {
		if err = backoff.Sleep(ctx, pace); err == nil {
			parts, err = store.Lists(ctx, spool.Kind, name)
		}
		if waiting := countOf(parts, part.Part); err == nil && waiting < result.Waiting {
			failed := min(countOf(parts, spool.Aside), n-waiting)
			result, moved = status.Resent{Passed: n - waiting - failed, Failed: failed, Waiting: waiting}, time.Now()
		}
	}
	return result, err
}

func countOf(parts []state.Summary, part string) int64 {
	if i := slices.IndexFunc(parts, func(l state.Summary) bool { return l.Part == part }); i >= 0 {
		return parts[i].Count
	}
	return 0
}
