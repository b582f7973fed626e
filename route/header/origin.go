package header

import "time"

// Origin says where a message entered the engine.
type Origin struct {
	// Channel is the topic, queue or folder.
	Channel string
	// Lane names the ordered part of the channel, such as a partition.
	Lane string
	// ID is the sender's ID for the message, or else its position, or else random.
	ID string
	// Route is the first route that the message entered.
	Route string
	// Position tells the message from any other with the same ID, and is the same when it is
	// delivered again. It holds nothing that a sender wrote, and is empty if the source has none.
	Position string
	// Peer is the address of a sender that has connected to the engine, or the user that RabbitMQ vouches for. It is not stored
	// with the message.
	Peer string
	// Time is when it entered.
	Time time.Time
	// Hops counts the taps that it has come through, if it is a copy.
	Hops int
}
