package route

import (
	"cmp"
	"encoding/binary"
	"hash/fnv"
	"strconv"

	"github.com/ThreeDotsLabs/watermill"
	"github.com/google/uuid"
)

// uuid returns the exchange's UUID as a Watermill message.
func (ex *Exchange) uuid() string {
	id := cmp.Or(Text(ex.Headers.Get(watermillIDHeader)), ex.Origin.ID)
	switch {
	case id == "":
		return watermill.NewUUID()
	case ex.part == 0 || id != ex.Origin.ID: // a step has chosen it
		return id
	}
	return partUUID(id, ex.part)
}

func partUUID(whole string, part uint64) string {
	return uuid.NewSHA1(uuid.Nil, binary.BigEndian.AppendUint64([]byte(whole), part)).String()
}

// succeed gives an exchange that a step has made anew the identity of the one whose place it takes.
func (ex *Exchange) succeed(old *Exchange) {
	if ex.Origin.ID != "" {
		return
	}
	ex.Origin, ex.part = old.Origin, old.part
	if id := old.Headers.Get(watermillIDHeader); id != nil && ex.Headers.Get(watermillIDHeader) == nil {
		ex.Headers.Add(watermillIDHeader, id)
	}
}

// NewUUID returns what Kafka and RabbitMQ are to get in Watermill's header, if a program has made ex and it has none. Otherwise
// a Watermill service would take all such messages for one.
func (internalAPI) NewUUID(ex *Exchange) (string, bool) {
	if !ex.isNew || ex.Headers.Get(watermillIDHeader) != nil {
		return "", false
	}
	return ex.uuid(), true
}

// Succeed is for an exchange that a strategy has made anew, which takes the identity of the last that went into it.
func (internalAPI) Succeed(ex, old *Exchange) { ex.succeed(old) }

// Parts returns the function that makes a copy of whole its nth part, with a UUID of its own.
func (internalAPI) Parts(whole *Exchange) func(part *Exchange, n int) {
	place := strconv.FormatUint(whole.part, 36)
	if at := whole.at; at != nil {
		place += " " + at.route.ID + " " + strconv.Itoa(at.Number)
	}
	hash := fnv.New64a()
	hash.Write(binary.AppendUvarint([]byte(place), uint64(whole.Visit(place)))) // a loop may split one message twice
	first := hash.Sum64()
	chosen := Text(whole.Headers.Get(watermillIDHeader))
	return func(part *Exchange, n int) {
		part.part = first + uint64(n)*0x9e3779b97f4a7c15 // an odd number, so all differ
		if chosen != "" && chosen != whole.Origin.ID {
			part.Headers.Set(watermillIDHeader, partUUID(chosen, part.part))
		}
	}
}
