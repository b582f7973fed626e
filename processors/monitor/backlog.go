package monitor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sakia-go/sakia/route"
)

// growthPolls is the number of consecutive polls, a minute apart, over which a lag must rise to count as growing.
const growthPolls = 5

// backlogs tracks consumer lag for [Anomaly.Backlog]. Its state is not saved, so after a restart it needs a few minutes
// of polls before it can alert.
type backlogs struct {
	scope  *route.Scope
	least  int64
	looked time.Time
	rises  map[string]rise
}

// A rise is a run of polls in which one consumer's lag has grown each time.
type rise struct {
	since    int64
	from, to int64
	looks    int
	alerted  bool
}

func (b *backlogs) look(ctx context.Context, found *findings) {
	now := b.scope.Now()
	if now.Sub(b.looked) < time.Minute {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	lags := map[string]int64{}
	for _, c := range b.scope.Engine().Channels(ctx) {
		for group, lag := range c.Lag {
			lags[group+" on "+c.Channel] = lag
		}
	}
	before := b.rises
	b.looked, b.rises = now, map[string]rise{}
	for _, name := range slices.Sorted(maps.Keys(lags)) {
		r, lag := before[name], lags[name]
		if r.looks == 0 || lag <= r.to {
			r = rise{since: now.UnixMilli(), from: lag, alerted: r.alerted && lag >= b.least}
		}
		if r.to, r.looks = lag, r.looks+1; r.looks >= growthPolls && lag >= b.least && !r.alerted {
			r.alerted = true
			found.alert("backlog", name, r.since, fmt.Sprintf("a lag below %d, or one that shrinks", b.least), fmt.Sprintf("it has grown from %d to %d since %s", r.from, lag, spell(r.since)))
		}
		b.rises[name] = r
	}
}
