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
	case ex.part == 0 || id != ex.Origin.ID: // not a part, or a step has set the UUID
		return id
	}
	return partUUID(id, ex.part)
}

func partUUID(whole string, part uint64) string {
	return uuid.NewSHA1(uuid.Nil, binary.BigEndian.AppendUint64([]byte(whole), part)).String()
}

// succeed gives ex, which a step has created, the origin and UUID of the exchange that it replaces.
func (ex *Exchange) succeed(old *Exchange) {
	if ex.Origin.ID != "" {
		return
	}
	ex.Origin, ex.part = old.Origin, old.part
	if id := old.Headers.Get(watermillIDHeader); id != nil && ex.Headers.Get(watermillIDHeader) == nil {
		ex.Headers.Add(watermillIDHeader, id)
	}
}

// NewUUID returns a UUID to send to Kafka or RabbitMQ in Watermill's header, if a program created ex and it has no
// UUID. Without one, a Watermill service would treat all such messages as the same message.
func (internalAPI) NewUUID(ex *Exchange) (string, bool) {
	if !ex.isNew || ex.Headers.Get(watermillIDHeader) != nil {
		return "", false
	}
	return ex.uuid(), true
}

// Succeed gives ex, which an aggregation strategy has created, the origin and UUID of old, the last exchange that was
// aggregated into it.
func (internalAPI) Succeed(ex, old *Exchange) { ex.succeed(old) }

// Parts returns a function that marks a copy of whole as its nth part, which gives the copy its own UUID.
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
		part.part = first + uint64(n)*0x9e3779b97f4a7c15 // the factor is odd, so every n gives a different value
		if chosen != "" && chosen != whole.Origin.ID {
			part.Headers.Set(watermillIDHeader, partUUID(chosen, part.part))
		}
	}
}
