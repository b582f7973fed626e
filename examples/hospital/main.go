// Command hospital runs four clinical taps and their observers through a simulated week, from which the
// anomaly monitor learns, and then through a day on which things go wrong. It prints the alerts.
package main

import (
	"embed"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/sakia-go/sakia/examples/internal/demo"
)

//go:embed *.yaml
var routes embed.FS

func main() {
	time.Local = time.UTC // so that the usual hours are the same wherever it runs
	var h hospital
	flag.Float64Var(&h.daily, "messages", 10_000, "about `N` messages on a weekday")
	flag.IntVar(&h.history, "history", 7, "how many `days` of the week before to send")
	flag.BoolVar(&h.quiet, "quiet", false, "send a week in which nothing goes wrong, in the place of the day")
	d, err := demo.Prepare(routes)
	if err != nil {
		log.Fatal(err)
	}
	h.seed = d.Seed
	h.planted = func(at time.Time, kind, key string) {
		fmt.Fprintln(os.Stderr, "planted at", at.Format("15:04"), kind, key)
	}
	if err := d.Run(weekBefore, h.messages, map[string]string{}); err != nil {
		log.Fatal(err)
	}
}
