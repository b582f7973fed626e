package state_test

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route/state"
	"github.com/sakia-go/sakia/route/state/postgres"
)

// ownRole returns the address of the server, and a new role that has a schema of its name.
func ownRole(t *testing.T) (address, role string) {
	server, role := testenv.Need(t, "POSTGRES_URL"), strings.ReplaceAll(testenv.Name("role"), ".", "_")
	testenv.SQL(t, server, "CREATE ROLE "+role+" LOGIN; CREATE SCHEMA AUTHORIZATION "+role)()
	t.Cleanup(func() { testenv.SQL(t, server, "DROP SCHEMA "+role+" CASCADE; DROP ROLE "+role)() })
	return testenv.Must(url.Parse(server)).Host, role
}

// bouncer starts PgBouncer in transaction mode, with two connections to the server, and returns its address.
func bouncer(t *testing.T, server, role, settings string) string {
	const program = "/usr/sbin/pgbouncer"
	if _, err := os.Stat(program); err != nil {
		testenv.Skip(t, "PgBouncer is not installed: apt-get install pgbouncer")
	}
	address, config := testenv.FreeAddress(), filepath.Join(t.TempDir(), "pgbouncer.ini")
	host, port, _ := net.SplitHostPort(server)
	_, own, _ := net.SplitHostPort(address)
	testenv.Check(t, os.WriteFile(config, fmt.Appendf(nil, "[databases]\npostgres = host=%s port=%s user=%s %s\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"+
		"listen_port = %s\nunix_socket_dir =\nauth_type = any\npool_mode = transaction\ndefault_pool_size = 2\n", host, port, role, settings, own), 0o600))
	if os.Getuid() == 0 { // which it refuses to stay
		testenv.Serve(t, address, program, "-u", "nobody", config)
	} else {
		testenv.Serve(t, address, program, config)
	}
	return address
}

func openAt(t *testing.T, role, hosts string) state.Store {
	s, err := postgres.Open(t.Context(), "postgres://"+role+"@"+hosts+"/postgres?sslmode=disable")
	testenv.Check(t, err)
	t.Cleanup(func() { _ = s.Close() })
	return s
}

func put(t *testing.T, s state.Store, id string) error {
	return s.Write(t.Context(), state.Batch{Put: []state.Value{{Key: state.Key{Space: "s", ID: id}, Data: []byte(id)}}})
}

func TestAStoreLeavesAServerThatRefusesWrites(t *testing.T) {
	address, role := ownRole(t)
	testenv.Check(t, openAt(t, role, address).Close())
	// A session stays read-only as a standby's does, while new ones are on a server that takes writes.
	admin := testenv.Need(t, "POSTGRES_URL")
	testenv.SQL(t, admin, "ALTER ROLE "+role+" SET default_transaction_read_only = on")()
	s := openAt(t, role, address)
	testenv.SQL(t, admin, "ALTER ROLE "+role+" RESET default_transaction_read_only")()
	if err := put(t, s, "a"); !strings.Contains(fmt.Sprint(err), "25006") {
		t.Fatalf("the write on the standby gives %v", err)
	}
	testenv.Check(t, put(t, s, "a"))

	standby := bouncer(t, address, role, "connect_query='SET default_transaction_read_only = on'")
	testenv.Check(t, put(t, openAt(t, role, standby+","+address), "b"))
	if got := testenv.Must(openAt(t, role, standby+","+testenv.FreeAddress()).Get(t.Context(), state.Key{Space: "s", ID: "b"})); string(got) != "b" {
		t.Errorf("with no primary it reads %q", got)
	}
}

func TestAStoreWorksBehindPgBouncerInTransactionMode(t *testing.T) {
	server, role := ownRole(t)
	address := bouncer(t, server, role, "")
	var instances sync.WaitGroup
	for n := range 4 {
		s := openAt(t, role, address)
		instances.Go(func() {
			for i := range 20 {
				id := fmt.Sprint(n, "/", i)
				putErr := put(t, s, id)
				got, getErr := s.Get(t.Context(), state.Key{Space: "s", ID: id})
				leased, err := s.Lease(t.Context(), id, "me", time.Minute)
				if err = errors.Join(putErr, getErr, err); err != nil || string(got) != id || !leased {
					t.Errorf("%s: got %q, %v and %v", id, got, leased, err)
					return
				}
			}
		})
	}
	instances.Wait()
	_, err := postgres.Open(t.Context(), "postgres://"+role+"@"+address+"/postgres?sslmode=disable&search_path=x")
	if errors.Is(err, state.ErrUnreachable) || !strings.Contains(fmt.Sprint(err), "ALTER ROLE") {
		t.Errorf("a parameter that the pooler refuses gives %v", err)
	}
}
