package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/sakia-go/sakia/examples/internal/demo"
	"github.com/sakia-go/sakia/route"
)

const day = 24 * time.Hour

var (
	badDay     = time.Date(2026, 4, 7, 0, 0, 0, 0, time.UTC)
	weekBefore = badDay.Add(-7 * day)
	// busy is the percentage of a day's messages that arrives in each hour.
	busy = [24]float64{1, 1, 1, 1, 1, 2, 3, 5, 8, 9, 9, 8, 7, 6, 6, 6, 5, 5, 4, 3, 3, 2, 2, 2}
)

// A stream is one kind of clinical message. share is its fraction of all messages. The shares add up to less than 1,
// because each lab result is also followed by a receipt.
type stream struct {
	topic, system, prefix, body string
	share                       float64
}

var (
	lab           = stream{"clinical.lab.results", "LIS-01", "LR", labResult, 0.30}
	radiology     = stream{"clinical.radiology.reports", "RIS-01", "RR", radiologyReport, 0.10}
	prescriptions = stream{"clinical.prescriptions", "CPOE-01", "RX", prescription, 0.25}
	referrals     = stream{"clinical.referrals", "ADT-01", "RF", referral, 0.05}
)

// hospital generates the traffic.
type hospital struct {
	seed    uint64
	daily   float64
	history int
	quiet   bool
	// planted is called for each injected incident that should raise an alert.
	planted func(at time.Time, kind, key string)

	random *rand.Rand
	count  int
	due    []demo.Message // generated but not sent yet
}

func (h *hospital) messages(yield func(demo.Message) bool) {
	h.random = rand.New(rand.NewPCG(h.seed, 0))
	end := badDay.Add(day)
	if h.quiet {
		end = badDay.Add(7 * day)
	}
	// The loop includes the hour after the end, because the last receipts arrive after midnight.
	for hour := weekBefore; !hour.After(end); hour = hour.Add(time.Hour) {
		if hour.Before(end) && (!hour.Before(badDay) || hour.Sub(weekBefore) < time.Duration(h.history)*day) {
			h.fill(hour, !h.quiet && !hour.Before(badDay))
		}
		slices.SortStableFunc(h.due, func(a, b demo.Message) int { return a.At.Compare(b.At) })
		for ; len(h.due) > 0 && h.due[0].At.Before(hour.Add(time.Hour)); h.due = h.due[1:] {
			if !yield(h.due[0]) {
				return
			}
		}
	}
	yield(demo.Message{At: end.Add(45 * time.Minute)})
}

// fill generates one hour's messages, with incidents if bad is set. The messages arrive at random times, at a rate that
// itself varies by about 5%.
func (h *hospital) fill(hour time.Time, bad bool) {
	for _, s := range []stream{lab, radiology, prescriptions, referrals} {
		rate, critical := h.daily*s.share*busy[hour.Hour()]/100*(1+0.05*h.random.NormFloat64()), 0.03
		if weekday := hour.Weekday(); weekday == time.Saturday || weekday == time.Sunday {
			rate *= 0.4
		}
		switch clock := hour.Hour(); {
		case !bad:
		case s == radiology && clock >= 10 && clock < 13:
			if rate = 0; clock == 10 {
				h.planted(hour, "silence", s.topic)
			}
		case s == prescriptions && clock == 15:
			rate *= 3
			h.planted(hour, "volume", s.topic)
		case s == lab && clock == 17:
			critical = 0.35
			h.planted(hour, "share", s.topic)
		case s == referrals && clock == 20:
			h.add(stream{s.topic, "CLINIC-77", s.prefix, s.body, 0}, hour, "", 0)
			h.planted(hour, "sender", "CLINIC-77")
		case s == lab && clock%2 == 0: // some receipts arrive late, and some never
			at := hour.Add(time.Duration(h.random.IntN(60)) * time.Minute)
			h.planted(at, "deadline", h.add(s, at, "critical", []time.Duration{0, 31 * time.Minute, 50 * time.Minute}[clock%3]))
		}
		for part := h.random.ExpFloat64() / rate; part >= 0 && part < 1; part += h.random.ExpFloat64() / rate {
			at, finding, delay := hour.Add(time.Duration(part*float64(time.Hour))), "normal", time.Duration(0)
			if s == lab {
				delay = time.Second + time.Duration(h.random.Int64N(int64(29*time.Minute)))
			}
			if h.random.Float64() < critical {
				finding = "critical"
			}
			h.add(s, at, finding, delay)
		}
	}
}

// add generates a message. Unless delay is 0, it also generates the medical record system's receipt, which arrives
// after that delay.
func (h *hospital) add(s stream, at time.Time, finding string, delay time.Duration) (id string) {
	h.count++
	id, patient := fmt.Sprintf("%s-2026-%d", s.prefix, h.count), h.random.IntN(40_000)
	headers := func(at time.Time, system string) route.Headers {
		return route.Headers{{Name: "sent_at", Value: at.Format(time.RFC3339)}, {Name: "sending_system", Value: system}}
	}
	number := fmt.Sprint("MRN-", 700_000+patient)
	h.due = append(h.due, demo.Message{
		At: at, Topic: s.topic, Key: number, Headers: append(headers(at, s.system), route.Header{Name: "patient_id", Value: number},
			route.Header{Name: "order_number", Value: fmt.Sprint(h.count)}),
		Body: fmt.Sprintf(s.body, id, at.Format(time.RFC3339), number, givenNames[patient%len(givenNames)], familyNames[patient%len(familyNames)], patient%1000, finding),
	})
	if at = at.Add(delay); delay > 0 {
		h.due = append(h.due, demo.Message{At: at, Topic: "emr.delivery.receipts", Key: id, Headers: headers(at, "EMR-01"), Body: fmt.Sprintf(`{"delivered":%q}`, id)})
	}
	return id
}
