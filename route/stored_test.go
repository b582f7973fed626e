package route_test

import (
	"encoding/json"
	"errors"
	"math"
	"reflect"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
)

func everyType() *route.Exchange {
	ex := route.NewExchange([]byte("\x00\xff body"))
	ex.Origin = route.Origin{Channel: "c", Lane: "l", ID: "i", Position: "p"}
	for _, v := range []any{
		nil, "", "text", route.JSON(`{"a":1}`), json.Number("1.10"), true, false, -1, int8(-8), int16(-16), int32(-32), int64(math.MinInt64),
		uint(1), uint8(8), uint16(16), uint32(32), uint64(math.MaxUint64), float32(1.5), math.Inf(-1), time.Minute, []byte{0},
		time.Date(2026, 4, 7, 1, 2, 3, 4, time.UTC), []any{}, map[string]any{}, []any{1, map[string]any{"a": []any{nil}}},
	} {
		ex.Headers.Add("same name", v)
	}
	ex.Properties()["p"], ex.Variables()["v"] = 1, "2"
	return ex
}

func stored(t *testing.T, ex *route.Exchange) *route.Exchange {
	var back route.Exchange
	testenv.Check(t, back.UnmarshalBinary(testenv.Must(ex.AppendBinary(nil))))
	return &back
}

func TestAStoredExchangeKeepsEveryType(t *testing.T) {
	for _, body := range []any{nil, "", "\xff", route.JSON("1.0")} {
		ex := everyType()
		testenv.Check(t, ex.SetBody(body))
		if back := stored(t, ex); !reflect.DeepEqual(back, ex) {
			t.Errorf("got  %+v\nwant %+v", back, ex)
		}
	}
}

func TestOtherValuesAreStoredAsText(t *testing.T) {
	type table map[string]any
	ex := route.NewExchange(nil)
	ex.Headers = route.Headers{{Name: "a", Value: errors.New("oops")}, {Name: "b", Value: []int{1}}, {Name: "c", Value: table{"n": 1}}}
	want := route.Headers{{Name: "a", Value: "oops"}, {Name: "b", Value: "[1]"}, {Name: "c", Value: map[string]any{"n": 1}}}
	if got := stored(t, ex).Headers; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func FuzzAStoredExchangeIsReadOrRefused(f *testing.F) {
	whole := testenv.Must(everyType().AppendBinary(nil))
	for end := range len(whole) + 1 {
		f.Add(whole[:end])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var ex route.Exchange
		err := ex.UnmarshalBinary(data)
		if err == nil && len(data) < len(whole) && string(data) == string(whole[:len(data)]) {
			t.Errorf("the first %d bytes passed for an exchange", len(data))
		}
		if err == nil {
			stored(t, &ex)
		}
	})
}

// cmd/runner has samples of version 1.
func TestVersion2OfAStoredExchangeOpens(t *testing.T) {
	var ex route.Exchange
	testenv.Check(t, ex.UnmarshalBinary([]byte("\x02\x01c\x01l\x01i\x01p\x00\x01b\x01\x01h\x00\x01v\x00\x00\x80\x01\x03")))
	if want := (route.Origin{Channel: "c", Lane: "l", ID: "i", Position: "p", Time: time.UnixMicro(128), Hops: 3}); ex.Origin != want || ex.Text() != "b" || ex.Headers.Get("h") != "v" {
		t.Errorf("it opens as %+v", ex)
	}
}
