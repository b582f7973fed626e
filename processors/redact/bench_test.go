package redact_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

func measure(b *testing.B, redactor func() *redact.Redactor, body string) {
	b.SetBytes(int64(len(body)))
	b.ReportAllocs()
	original := route.NewExchange(nil)
	testenv.Check(b, original.SetBody(body))
	for b.Loop() {
		if err := redactor().Process(b.Context(), original.Copy()); err != nil {
			b.Fatal(err)
		}
	}
}

// BenchmarkFormats redacts one message of each format, beside what encoding/json takes to decode and
// encode the FHIR one.
func BenchmarkFormats(b *testing.B) {
	for _, s := range samples {
		b.Run(fmt.Sprintf("%s-%dB", s.name, len(s.body())), func(b *testing.B) { measure(b, sync.OnceValue(s.redactor), s.body()) })
	}
	b.Run("bare-encoding-json", func(b *testing.B) {
		body := []byte(samples[0].body())
		b.SetBytes(int64(len(body)))
		for b.Loop() {
			var v any
			testenv.Check(b, json.Unmarshal(body, &v))
			testenv.Must(json.Marshal(v))
		}
	})
}

// BenchmarkGrowth redacts one body with more and more people in it. Its MB/s should stay level, and
// its bytes per operation grow with the size. Each run has a new redactor, with no memory to reuse.
func BenchmarkGrowth(b *testing.B) {
	for _, s := range samples {
		for _, count := range []int{100, 1000} {
			random := rand.New(rand.NewPCG(1, 1))
			parts := make([]string, count)
			for i := range parts {
				if parts[i], _, _ = plant(s.template, random); s.format == "csv" && i > 0 {
					_, parts[i], _ = strings.Cut(parts[i], "\n") // the header
				}
			}
			body := strings.Join(parts, "")
			if strings.HasPrefix(body, "<") {
				body = "<batch>" + body + "</batch>"
			}
			b.Run(fmt.Sprintf("%s-%d", s.name, count), func(b *testing.B) { measure(b, s.redactor, body) })
		}
	}
}
