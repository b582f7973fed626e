package content

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/frozen"
	"github.com/sakia-go/sakia/internal/textio"
)

// JSON is a value encoded as JSON text. Expressions return objects and arrays in this form, because it preserves the
// order of members and the digits of numbers, and cannot be modified in place.
type JSON string

// MarshalJSON returns j unchanged.
func (j JSON) MarshalJSON() ([]byte, error) { return []byte(j), nil }

// Text returns a value as text. It returns "" for nil, and JSON for a structure.
func Text(v any) string {
	switch v := v.(type) {
	case nil:
		return ""
	case string:
		return v
	case JSON:
		return string(v)
	case []byte:
		return string(v)
	case bool:
		return strconv.FormatBool(v)
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case error, fmt.Stringer:
		return fmt.Sprint(v)
	}
	if reflect.TypeOf(v).Kind() != reflect.String {
		if text, err := marshal(v); err == nil {
			return text
		}
	}
	return fmt.Sprint(v)
}

func marshal(v any) (string, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(v)
	return strings.TrimSuffix(frozen.String(out.Bytes()), "\n"), err
}

// SizeOf estimates the number of bytes that a value occupies in memory.
func SizeOf(value any) int { return sizeOf(value, 0) }

func sizeOf(value any, depth int) (n int) {
	const deepest = 3 // stops the recursion for a value that contains itself
	switch v := value.(type) {
	case string:
		return len(v)
	case JSON:
		return len(v)
	case []byte:
		return len(v)
	case textio.Encoded:
		return len(v.Data) + len(v.Text)
	case []any:
		for i := 0; i < len(v) && depth < deepest; i++ {
			n += sizeOf(v[i], depth+1)
		}
	case map[string]any:
		if depth < deepest {
			for _, element := range v {
				n += sizeOf(element, depth+1)
			}
		}
	}
	return n
}

// Ensure returns the map that m points to, and makes it first if it is nil.
func Ensure(m *map[string]any) map[string]any {
	if *m == nil {
		*m = map[string]any{}
	}
	return *m
}
