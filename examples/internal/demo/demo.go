// Package demo runs an example's route files in a separate folder, with generated traffic and a simulated clock. It
// does what sakia run does, but adds a traffic: source and an in-memory replacement for Kafka.
package demo

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"iter"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/sakia-go/sakia/components/all"
	"github.com/sakia-go/sakia/dsl/yaml"
	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/admin"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/postgres"
	"github.com/sakia-go/sakia/route/state/sqlite"
)

// Demo holds the flags that the examples share.
type Demo struct {
	// Seed is the random seed for the traffic.
	Seed                              uint64
	dir, brokers, postgres, adminPort string
	rate                              int
	idle                              time.Duration
}

// Prepare parses the command line, copies files to the working folder, and makes that the current directory.
func Prepare(files fs.FS) (d *Demo, err error) {
	d = &Demo{}
	flag.Uint64Var(&d.Seed, "seed", 1, "random seed; the same `number` gives the same traffic")
	flag.StringVar(&d.dir, "dir", "", "an empty `folder` to work in; the default is a temporary one")
	flag.StringVar(&d.brokers, "brokers", "", "use Kafka at `host:port` instead of an in-memory replacement")
	flag.StringVar(&d.postgres, "postgres", "", "keep the state in the empty database at this `URL` instead of in the folder")
	flag.StringVar(&d.adminPort, "admin", "8080", "serve the console on this loopback `port`")
	flag.IntVar(&d.rate, "rate", 3000, "send at most `N` messages a second")
	flag.DurationVar(&d.idle, "max-idle", 0, "exit when no message has arrived for this long")
	if flag.Parse(); d.rate < 1 {
		return nil, errors.New("-rate must be 1 or more")
	} else if d.dir == "" {
		d.dir, err = os.MkdirTemp("", "sakia-example-")
	}
	if err == nil {
		err = os.CopyFS(d.dir, files)
	}
	return d, errors.Join(err, os.Chdir(d.dir))
}

// Run sends the messages through the routes, and serves the console until the process is interrupted. The simulated
// clock starts at start.
func (d *Demo) Run(start time.Time, messages iter.Seq[Message], properties map[string]string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	store, err := d.open(ctx)
	if err != nil {
		return err
	}
	defer store.Close()

	source := &traffic{messages: messages, rate: d.rate, ended: func(sent int) {
		fmt.Fprintf(os.Stderr, "All %d messages are sent. The console stays up until Ctrl-C.\n", sent)
	}}
	source.clock.Store(start.UnixMilli())
	components := append(all.Components(os.Stdin, os.Stdout, os.Stderr), route.NewComponent("traffic", route.Endpoints[route.URI]{
		From: func(*route.Scope, route.URI) (route.Source, error) { return source, nil },
	}))
	if properties["camel.component.kafka.brokers"] = d.brokers; d.brokers == "" {
		components = append(components, standIn())
	}
	properties["camel.component.kafka.autoOffsetReset"] = "earliest"
	key, err := secret()
	if err != nil {
		return err
	}
	project, err := yaml.Load(yaml.Config{Properties: properties, Components: components, Key: func() ([]byte, error) { return key, nil }}, ".")
	engine := route.NewEngine(route.With(components...), route.WithDefaults(project.Defaults), route.WithState(store), route.WithClock(source.now),
		route.WithKey(func() ([]byte, error) { return key, nil }),
		route.WithMaxIdle(d.idle), route.WithLogger(slog.New(slog.NewTextHandler(os.Stderr, nil))))
	if err := errors.Join(err, engine.Add(project.Routes...)); err != nil {
		return err
	}

	listener, err := net.Listen("tcp", net.JoinHostPort("127.0.0.1", d.adminPort))
	if err != nil {
		return fmt.Errorf("%w; choose another port with -admin", err)
	}
	server := &http.Server{Handler: admin.Handler(engine, admin.Config{Redact: redact.PHI(key), Expression: yaml.Expression}), ReadHeaderTimeout: 10 * time.Second}
	defer server.Close()
	go func() { _ = server.Serve(listener) }() // Serve returns when the server is closed
	fmt.Fprintf(os.Stderr, "The console is at http://%s/ and the files are in %s\n", listener.Addr(), d.dir)
	return engine.Run(ctx)
}

// secret returns $SAKIA_KEY. If that is not set, it generates a key and saves it where the sakia commands look for one.
func secret() ([]byte, error) {
	if key := os.Getenv("SAKIA_KEY"); key != "" {
		return []byte(key), nil
	}
	key := rand.Text()
	return []byte(key), errors.Join(os.MkdirAll(".sakia", 0o700), os.WriteFile(".sakia/key", []byte("sakia-key-v1 "+key+"\n"), 0o600))
}

func (d *Demo) open(ctx context.Context) (state.Store, error) {
	if d.postgres != "" {
		return postgres.Open(ctx, d.postgres)
	}
	return sqlite.Open(ctx, ".sakia")
}
