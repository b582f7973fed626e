package main

import (
	"encoding/base64"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/sakia-go/sakia/examples/internal/demo"
)

const workingDay = 12 * time.Hour

var morning = time.Date(2026, 4, 7, 8, 0, 0, 0, time.UTC)

// The parties are fictional. The IBANs are the standard's own examples, and the phone numbers are from a range that is
// reserved for fiction.
var (
	sellers = []string{
		`{"name":"Northwind Paper Ltd","vatNumber":"GB123456782","email":"billing@northwind.example","phone":"+44 7700 900101","iban":"GB82WEST12345698765432"}`,
		`{"name":"Rheinwerk Stahl GmbH","vatNumber":"DE123456788","email":"rechnung@rheinwerk.example","phone":"+44 7700 900102","iban":"DE89370400440532013000"}`,
	}
	buyers = []string{
		`{"name":"Harbour Freight BV","vatNumber":"NL123456782B01","email":"payables@harbour.example"}`,
		`{"name":"Atelier Lumen SARL","vatNumber":"FR40303265045","email":"compta@lumen.example"}`,
		`{"name":"Amaia Etxeberria","address":{"street":"12 Larkspur Row","city":"Leeds"},"email":"amaia@buyers.example","phone":"+44 7700 900103"}`,
		`{"name":"Chidi Okonkwo","address":{"street":"7 Larkspur Row","city":"Leeds"},"email":"chidi@buyers.example","phone":"+44 7700 900104"}`,
	}
)

// invoices generates count invoices, spread over a working day. One in 500 has an attachment that is too large for
// Kafka.
func invoices(seed uint64, count int) iter.Seq[demo.Message] {
	return func(yield func(demo.Message) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		for n := range count {
			at, id, seller := morning.Add(workingDay/time.Duration(count)*time.Duration(n)), fmt.Sprint("INV-2026-", n+1), random.IntN(len(sellers))
			attachment := ""
			if n%500 == 0 {
				attachment = fmt.Sprintf(`,"attachment":%q`, base64.StdEncoding.EncodeToString([]byte("%PDF-1.7\n"+strings.Repeat(id+"\n", 150_000))))
			}
			body := fmt.Sprintf(`{"id":%q,"issued":%q,"seller":%s,"buyer":%s,"currency":%q,"total":%.2f%s}`, id, at.Format(time.RFC3339),
				sellers[seller], buyers[random.IntN(len(buyers))], []string{"GBP", "EUR"}[seller], math.Exp(5+random.NormFloat64()), attachment)
			if !yield(demo.Message{At: at, Topic: "invoices", Key: id, Body: body}) {
				return
			}
		}
		yield(demo.Message{At: morning.Add(workingDay + time.Minute)})
	}
}
