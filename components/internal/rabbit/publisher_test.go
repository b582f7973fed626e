package rabbit

import (
	"testing"
	"testing/synctest"

	amqp "github.com/rabbitmq/amqp091-go"
)

// In a bubble, a confirmation that nobody takes is a deadlock, which fails the test.
func TestConfirmationsAreTakenWhileTheChannelCloses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := &publisher{unconfirmed: []*outgoing{{answer: func(error) {}}}}
		returns, confirms := make(chan amqp.Return), make(chan amqp.Confirmation)
		go p.listen(returns, confirms)
		close(returns)
		synctest.Wait()
		confirms <- amqp.Confirmation{Ack: true}
		close(confirms)
		if synctest.Wait(); len(p.unconfirmed) != 1 {
			t.Error("a message counts as delivered, although it may have been returned")
		}
	})
}
