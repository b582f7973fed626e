package testenv

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/backoff"
)

// Weather is the network condition that a [Proxy] simulates.
type Weather int

const (
	// Clear forwards all traffic.
	Clear Weather = iota
	// Slow forwards 4 KB every 20 ms, on each connection and in each direction.
	Slow
	// Stalled forwards nothing, but keeps connections open.
	Stalled
	// Down closes every open connection, and every new one.
	Down
)

// Proxy forwards TCP connections on loopback, and can simulate network failures.
type Proxy struct {
	// Address is where it listens.
	Address string

	mu      sync.Mutex
	weather Weather
	changed chan struct{}
	epoch   context.Context // cancelled to close the connections that are currently open
	cut     context.CancelFunc
}

// NewProxy listens on address, whose port may be 0, and forwards to target until the test ends.
func NewProxy(t testing.TB, address, target string) *Proxy {
	listener := Must(net.Listen("tcp", address))
	p := &Proxy{Address: listener.Addr().String(), changed: make(chan struct{})}
	p.epoch, p.cut = context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { p.serve(client, target) })
		}
	})
	t.Cleanup(func() { _ = listener.Close(); p.Set(Down); running.Wait() })
	return p
}

// Set changes the network condition that the proxy simulates.
func (p *Proxy) Set(w Weather) {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.changed)
	if p.weather, p.changed = w, make(chan struct{}); w == Down {
		p.cut()
		p.epoch, p.cut = context.WithCancel(context.Background())
	}
}

func (p *Proxy) now() (Weather, <-chan struct{}, context.Context) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.weather, p.changed, p.epoch
}

func (p *Proxy) serve(client net.Conn, target string) {
	defer client.Close()
	weather, _, epoch := p.now()
	if weather == Down {
		return
	}
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	ctx, end := context.WithCancel(epoch)
	var pumps sync.WaitGroup
	pumps.Go(func() { defer end(); p.pump(ctx, client, server) })
	pumps.Go(func() { defer end(); p.pump(ctx, server, client) })
	<-ctx.Done()
	_, _ = client.Close(), server.Close()
	pumps.Wait()
}

func (p *Proxy) pump(ctx context.Context, from, to net.Conn) {
	buffer := make([]byte, 64<<10)
	for {
		room := buffer
		if weather, _, _ := p.now(); weather == Slow {
			room, _ = buffer[:4<<10], backoff.Sleep(ctx, 20*time.Millisecond)
		}
		n, readErr := from.Read(room)
		for weather, changed, _ := p.now(); weather == Stalled; weather, changed, _ = p.now() {
			select {
			case <-changed:
			case <-ctx.Done():
				return
			}
		}
		if _, err := to.Write(room[:n]); err != nil || readErr != nil {
			return
		}
	}
}
