package jsonvalidator_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sakia-go/sakia/components/jsonvalidator"
	"github.com/sakia-go/sakia/internal/testenv"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/routetest"
)

func TestAFaultIsNamedWithoutItsValue(t *testing.T) {
	schema := filepath.Join(t.TempDir(), "order.json")
	testenv.Check(t, os.WriteFile(schema, []byte("\ufeff"+`{"required":["id"],"properties":{"id":{"type":"integer"},"name":{"pattern":"^x"}}}`), 0o600))
	h := routetest.New(t, route.With(jsonvalidator.New())).Start()
	for body, want := range map[string]string{
		`{"id":9007199254740993}`: "<nil>", `{"id":1,"name":"María"}`: "/name fails pattern", `{}`: "/ fails required id", `María`: "not valid JSON",
	} {
		if got := fmt.Sprint(h.Engine.Send(t.Context(), "json-validator:"+schema, route.NewExchange([]byte(body)))); !strings.Contains(got, want) || strings.Contains(got, "Mar") {
			t.Errorf("%s gives %s, want %s", body, got, want)
		}
	}
}
