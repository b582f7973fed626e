package private

// Stage collects the sends from one attempt at a message, when the message's source commits them in a transaction.
type Stage interface {
	// Then registers f to be called when that transaction has ended.
	Then(f func(committed bool))
}
