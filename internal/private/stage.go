package private

// Stage takes the sends of one try of a message whose source commits them in a transaction.
type Stage interface {
	// Then has f called when that transaction has ended.
	Then(f func(committed bool))
}
