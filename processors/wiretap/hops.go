package wiretap

import (
	"fmt"
	"strconv"

	"github.com/sakia-go/sakia/route"
)

const (
	// HopsHeader counts the taps that a message has passed through. It is set only on a copy of a copy.
	HopsHeader = "tap_hops"
	mostHops   = 8
)

var errLoop = fmt.Errorf("the message has been through %d taps already, so copies must be flowing back into their source", mostHops)

func hopsIn(value any) int {
	n, _ := strconv.ParseUint(route.Text(value), 10, 8)
	return int(n)
}

// isHopCount reports whether h is a valid hop count, and not some other value that a sender has put under that name.
func isHopCount(h route.Header) bool { return h.Name == HopsHeader && hopsIn(h.Value) > 0 }

// countHop increments the copy's hop count, and fails once the limit is reached. This ends loops that the checks at
// load time cannot see, such as a loop through another program.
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
