package java

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/sakia-go/sakia/internal/jsondoc"
	"github.com/sakia-go/sakia/internal/option"
)

// SimpleName returns the name of a class without its package.
func SimpleName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

// Type is a Java type that values can be converted to.
type Type string

// The types, by their short names.
const (
	String  Type = "String"
	Bytes   Type = "byte[]"
	Integer Type = "Integer"
	Long    Type = "Long"
	Double  Type = "Double"
	Decimal Type = "BigDecimal"
	Number  Type = "Number"
	Boolean Type = "Boolean"
	AList   Type = "List"
	AMap    Type = "Map"
	Object  Type = "Object"
)

var typeNames = map[string]Type{
	"String": String, "string": String, "CharSequence": String, "byte[]": Bytes, "[B": Bytes, "InputStream": Bytes,
	"Integer": Integer, "int": Integer, "integer": Integer, "Short": Integer, "Long": Long, "long": Long,
	"Double": Double, "double": Double, "Float": Double, "float": Double, "BigDecimal": Decimal, "Number": Number,
	"Boolean": Boolean, "boolean": Boolean, "Object": Object,
	"List": AList, "ArrayList": AList, "Collection": AList, "Map": AMap, "HashMap": AMap, "LinkedHashMap": AMap,
}

// ParseType returns the type with the given name, which may include the package, as in java.lang.String.
func ParseType(name string) (Type, error) {
	short := strings.Trim(name, `'" `)
	for _, prefix := range []string{"java.lang.", "java.util.", "java.math.", "java.io."} {
		short = strings.TrimPrefix(short, prefix)
	}
	if t, ok := typeNames[short]; ok {
		return t, nil
	}
	if strings.Contains(short, ".") {
		return "", fmt.Errorf("%s is a Java class; use String, byte[], a number's type, Boolean, List or Map", name)
	}
	return "", option.Unknown("type", name, slices.Collect(maps.Keys(typeNames)))
}

// Is reports whether v has the type.
func (t Type) Is(v any) bool {
	switch v := Of(v).(type) {
	case nil:
		return false
	case string:
		return t == String || t == Object
	case bool:
		return t == Boolean || t == Object
	case int:
		return t == Number || t == Object || t == Integer && v == int(int32(v)) || t == Long && v != int(int32(v))
	case json.Number:
		return t == Number || t == Object || t == Double || t == Decimal
	case jsondoc.Value:
		return t == Object || t == AList && v.Kind() == jsondoc.Array || t == AMap && v.Kind() == jsondoc.Object
	}
	return t == Object
}

// Convert converts v to type t. A nil value stays nil. An error never quotes the value.
func (t Type) Convert(v any) (any, error) {
	if v = Of(v); v == nil || t == Object {
		return v, nil
	}
	text := Text(v)
	_, isText := v.(string)
	f, floatErr := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if strings.ContainsAny(text, "_xXpPiInN") { // forms that only Go reads as numbers
		floatErr = strconv.ErrSyntax
	}
	switch t {
	case String, Bytes:
		return text, nil
	case Boolean:
		if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
			return strings.EqualFold(text, "true"), nil
		}
	case Integer, Long:
		n, err := strconv.ParseInt(text, 10, 64)
		if err != nil && !isText && floatErr == nil && math.Abs(f) < math.MaxInt64 {
			n, err = int64(f), nil
		}
		if err == nil && (t == Long || n == int64(int32(n))) {
			return int(n), nil
		}
	case Double:
		if floatErr == nil {
			return double(f), nil
		}
	case Decimal, Number:
		if floatErr == nil && json.Valid([]byte(text)) {
			return Of(json.Number(text)), nil
		}
	default:
		if root, err := jsondoc.Parse(text, maxDepth); isText && err == nil {
			v = ofJSON(root)
		}
		if t.Is(v) {
			return v, nil
		}
	}
	cause := errors.New("the value cannot be converted to " + string(t))
	if t == Integer || t == Long || t == Double || t == Decimal {
		cause = Raise("java.lang.NumberFormatException", cause)
	}
	return nil, Raise(TypeConversion, cause)
}
