// Package netx ties a connection's lifetime to a context, for client libraries whose calls accept no context.
package netx

import (
	"context"
	"net"
)

// DialFunc opens a connection, as [net.Dialer.DialContext] does.
type DialFunc func(ctx context.Context, network, addr string) (net.Conn, error)

// Dial opens a connection that is closed when ctx ends, which unblocks any call that is using it.
func Dial(ctx context.Context, dial DialFunc, network, addr string) (net.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	c, err := dial(ctx, network, addr)
	if err != nil {
		return nil, err
	}
	return &conn{Conn: c, forget: context.AfterFunc(ctx, func() { _ = c.Close() })}, nil
}

type conn struct {
	net.Conn
	forget func() bool
}

func (c *conn) Close() error {
	c.forget()
	return c.Conn.Close()
}
