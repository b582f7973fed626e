package header

import "time"

// Origin says where a message entered the engine.
type Origin struct {
	// Channel is the topic, queue or folder.
	Channel string
	// Lane names the ordered part of the channel, such as a partition.
	Lane string
	// ID is the sender's ID for the message. If there is none, ID is the message's position, or a random value if there
	// is no position either.
	ID string
	// Route is the first route that the message entered.
	Route string
	// Position distinguishes the message from others with the same ID, and does not change on redelivery. It contains
	// nothing that a sender wrote, and is empty if the source has no positions.
	Position string
	// Peer is the address of a sender that connected to the engine, or the user ID that RabbitMQ validated. It is not
	// stored with the message.
	Peer string
	// Time is when the message entered the engine.
	Time time.Time
	// Hops is the number of taps that a copy has passed through. It is 0 for an original.
	Hops int
}
