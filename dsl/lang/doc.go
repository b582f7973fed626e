// Package lang compiles the expressions of a route. It supports expr, which is Sakia's default language, and Camel's
// Simple, tokenize, jsonpath, jq, xpath and hl7terser (see [Field]).
//
// An expression never changes the exchange. Its errors quote the expression and the position in it, but never a value
// from the message. Start with [Expr].
//
// The build tag sakia_lean omits expr, jq and the JSONPath syntax that Camel lacks. Use it for a program whose routes
// need only Go and Simple.
package lang
