package option_test

import (
	"testing"

	"github.com/sakia-go/sakia/internal/option"
)

func TestOnlyWhatIsNearIsOffered(t *testing.T) {
	valid := []string{"http", "kafka", "mock", "csv", "note", "groupId", "timer-source", "autoOffsetReset"}
	for name, want := range map[string]string{
		"kafak": "kafka", "htp": "http", "GROUPID": "groupId", "autoOfsetRest": "autoOffsetReset",
		"sftp": "", "smooks": "", "ocsf": "", "toType": "", "beer-source": "", "x": "", "": "",
	} {
		if got := option.Nearest(name, valid); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", name, got, want)
		}
	}
}
