package batcher

import (
	"fmt"
	"testing"
	"testing/synctest"
)

func TestWhatArrivesDuringABatchFormsTheNextWithinItsLimits(t *testing.T) {
	for _, tt := range []struct {
		name               string
		maxItems, maxBytes int
		apart              func(a, b int) bool
		want               string
	}{
		{name: "no limit", want: "[[0] [1 2 3 9 4 1]]"},
		{name: "items", maxItems: 4, want: "[[0] [1 2 3 9] [4 1]]"},
		{name: "bytes, which one item may exceed", maxBytes: 6, want: "[[0] [1 2 3] [9] [4 1]]"},
		{name: "apart", apart: func(a, b int) bool { return a == b }, want: "[[0] [1 2 3 9 4] [1]]"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var sent [][]int
				answer := make(chan struct{})
				q := Queue[int]{MaxItems: tt.maxItems, MaxBytes: tt.maxBytes, Apart: tt.apart, Send: func(batch []int) {
					<-answer
					sent = append(sent, batch)
				}}
				q.Add(0, 0)
				synctest.Wait()
				for _, n := range []int{1, 2, 3, 9, 4, 1} {
					q.Add(n, n)
				}
				close(answer)
				if q.Wait(); fmt.Sprint(sent) != tt.want {
					t.Errorf("sent %v, want %s", sent, tt.want)
				}
				q.Add(7, 0)
				if q.Wait(); sent[len(sent)-1][0] != 7 {
					t.Errorf("an item for a queue that had been idle was not sent: %v", sent)
				}
			})
		})
	}
}
