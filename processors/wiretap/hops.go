package wiretap

import (
	"fmt"
	"strconv"

	"github.com/sakia-go/sakia/route"
)

const (
	// HopsHeader is on a copy of a copy, and counts the taps that it has come through.
	HopsHeader = "tap_hops"
	mostHops   = 8
)

var errLoop = fmt.Errorf("the message has been through %d taps already, so copies must be flowing back into their source", mostHops)

func hopsIn(value any) int {
	n, _ := strconv.ParseUint(route.Text(value), 10, 8)
	return int(n)
}

// isHopCount is false for whatever else a sender has put under that name.
func isHopCount(h route.Header) bool { return h.Name == HopsHeader && hopsIn(h.Value) > 0 }

// countHop ends a loop that leads through programs or destinations that no check could see.
func (t *tap) countHop(cp *route.Exchange) error {
	hops := cp.Origin.Hops
	for _, h := range cp.Headers {
		if isHopCount(h) {
			hops = max(hops, hopsIn(h.Value))
		} else if h.Name == IDHeader {
			hops = max(hops, 1)
		}
	}
	if cp.Origin.Hops = hops + 1; hops >= mostHops {
		return errLoop
	} else if hops > 0 && t.metadata != NoMetadata {
		cp.Headers.Set(HopsHeader, strconv.Itoa(hops+1))
	}
	return nil
}
