// Command hospital runs four clinical taps and their observers on simulated traffic. It first sends a normal week, from
// which the anomaly monitor learns, and then a day on which things go wrong. It prints the alerts.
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
	time.Local = time.UTC // so that the monitors see the same daily pattern in every time zone
	var h hospital
	flag.Float64Var(&h.daily, "messages", 10_000, "send about `N` messages per weekday")
	flag.IntVar(&h.history, "history", 7, "how many `days` of the preceding normal week to send")
	flag.BoolVar(&h.quiet, "quiet", false, "send a week in which nothing goes wrong, instead of the day with incidents")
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
