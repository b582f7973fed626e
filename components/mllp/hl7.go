package mllp

import (
	"cmp"
	"errors"
	"math"
	"strings"

	"github.com/sakia-go/sakia/internal/edi"
	"github.com/sakia-go/sakia/internal/textio"
)

// segmentOf returns the first segment with the given name, or the zero value. The segment is decoded before it is split
// into fields, because in some charsets a separator's byte can also be the last byte of another character.
func segmentOf(text, name string, charset textio.Charset) edi.Segment {
	if edi.Detect(text) != edi.HL7 {
		return edi.Segment{}
	}
	found := edi.Find(text, edi.HL7, name)
	if decoded, err := charset.Decode(found.Raw); err == nil {
		found.Raw = decoded
	}
	return found
}

func isBatch(text string) bool {
	scanner := edi.Scan(text, edi.HL7)
	first, _ := scanner.Next() // Name is set even if the header is malformed
	return first.Name == "FHS" || first.Name == "BHS"
}

// messagesOf returns the messages of a batch, or text itself if it is not a batch. It fails if a trailer shows that
// messages are missing. Errors within a message are left to the route.
func messagesOf(text string) (messages []string, err error) {
	if edi.Detect(text) != edi.HL7 {
		return nil, errNotHL7
	} else if !isBatch(text) {
		return []string{text}, nil
	}
	for u, fatal := range edi.Walk(strings.NewReader(text), math.MaxInt32) {
		switch {
		case fatal != nil:
			err = cmp.Or(err, fatal)
		case u.IsMessage():
			messages = append(messages, u.Bare())
		case u.Fault != nil && !u.IsUnfinished(): // a missing trailer is fine: the frame shows that the batch is complete
			err = cmp.Or(err, errors.New(u.Fault.Problem))
		}
	}
	return messages, err
}
