package e2e

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

const sagaRoutes = `
- errorHandler: {deadLetterChannel: {deadLetterUri: "%[2]s/dead"}}
- from:
    uri: %[1]s
    steps:
      - saga:
          steps:
            - saga: {compensation: "%[2]s/cancel/train?httpMethod=POST", steps: [to: "%[2]s/book/train"]}
            - saga: {compensation: "%[2]s/cancel/hotel?httpMethod=POST", steps: [to: "%[2]s/book/hotel"]}
            - saga: {compensation: "%[2]s/cancel/car?httpMethod=POST", steps: [to: "%[2]s/book/car"]}
`

// The runner is killed once within its steps and once within its compensations. RabbitMQ delivers the message again each time.
func TestASagaSurvivesAKill(t *testing.T) {
	for name, state := range map[string]func(testing.TB) string{"SQLite": testing.TB.TempDir, "PostgreSQL": testenv.Postgres} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			calls, answers := make(chan string), make(chan int)
			services := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				_, _ = io.Copy(io.Discard, r.Body)
				calls <- r.URL.Path[1:]
				w.WriteHeader(<-answers)
			}))
			defer services.Close()
			defer close(answers)
			rabbit := testenv.NewRabbit(t)
			queue := rabbit.Queue(nil)
			rabbit.Fill(queue, 1, 0)
			command := []string{testenv.BuildRunner(t), "run", writeFile(t, "routes.yaml", fmt.Sprintf(sagaRoutes, "amqp:queue:"+queue, services.URL)), "--state", state(t)}
			p := testenv.Start(t, command...)
			script := strings.Fields(`book/train book/hotel! cancel/hotel cancel/train
				book/train book/hotel book/car? dead cancel/car cancel/hotel! cancel/hotel cancel/train book/train book/hotel book/car`)
			for i, step := range script {
				select {
				case got := <-calls:
					if got != strings.TrimRight(step, "!?") {
						t.Fatalf("after %v came %s, want %s", script[:i], got, step)
					}
				case <-time.After(time.Minute):
					t.Fatalf("after %v came nothing", script[:i])
				}
				if strings.HasSuffix(step, "!") {
					p.Signal(syscall.SIGKILL)
					p = testenv.Start(t, command...)
				}
				answers <- map[bool]int{false: http.StatusOK, true: http.StatusConflict}[strings.HasSuffix(step, "?")]
			}
			if status := p.Signal(syscall.SIGTERM); status != 0 || rabbit.Count(queue) != 0 {
				t.Errorf("the exit status is %d, and %d messages are left", status, rabbit.Count(queue))
			}
		})
	}
}
