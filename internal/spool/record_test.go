package spool_test

import (
	"slices"
	"testing"

	"github.com/sakia-go/sakia/internal/spool"
)

func TestADamagedByteCostsOneRecordAndLosesNoBytes(t *testing.T) {
	payloads := []string{"first", "", "third"}
	var data []byte
	var owners []int // of each byte
	for n, payload := range payloads {
		data = spool.Append(data, spool.Record{Fence: n == 0, Note: "note", Payload: []byte(payload)})
		owners = append(owners, slices.Repeat([]int{n}, len(data)-len(owners))...)
	}
	for i, owner := range owners {
		damaged := slices.Clone(data)
		damaged[i] ^= 0x40
		var got []string
		var again []byte
		for r, err := range spool.Records(damaged) {
			if err != nil {
				again = append(again, r.Payload...)
				continue
			}
			got, again = append(got, string(r.Payload)), spool.Append(again, r)
		}
		if want := slices.Delete(slices.Clone(payloads), owner, owner+1); !slices.Equal(got, want) || !slices.Equal(again, damaged) {
			t.Errorf("with byte %d damaged, the records are %q, want %q and all the bytes", i, got, want)
		}
	}
}
