// Package demo runs an example's route files on made-up traffic and a simulated clock, in a folder of
// their own. It does what sakia run does, with a traffic: source added and a stand-in for Kafka.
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

// Demo is the flags that the examples share.
type Demo struct {
	// Seed decides the traffic.
	Seed                              uint64
	dir, brokers, postgres, adminPort string
	rate                              int
	idle                              time.Duration
}

// Prepare reads the command line, and moves into a new folder that has the files.
func Prepare(files fs.FS) (d *Demo, err error) {
	d = &Demo{}
	flag.Uint64Var(&d.Seed, "seed", 1, "the same `number` gives the same traffic")
	flag.StringVar(&d.dir, "dir", "", "an empty `folder` to work in; the default is a temporary one")
	flag.StringVar(&d.brokers, "brokers", "", "use Kafka at `host:port`, and not a stand-in within the process")
	flag.StringVar(&d.postgres, "postgres", "", "keep the state in the empty database at this `URL`, and not in the folder")
	flag.StringVar(&d.adminPort, "admin", "8080", "serve the console on this loopback `port`")
	flag.IntVar(&d.rate, "rate", 3000, "send at most `N` messages a second")
	flag.DurationVar(&d.idle, "max-idle", 0, "exit once no message has come for this long")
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

// Run sends the messages through the routes, and serves the console until it is interrupted. The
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
	go func() { _ = server.Serve(listener) }() // it ends with Close
	fmt.Fprintf(os.Stderr, "The console is at http://%s/ and the files are in %s\n", listener.Addr(), d.dir)
	return engine.Run(ctx)
}

// secret returns $SAKIA_KEY, or else makes a key where the commands of sakia look for it.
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
