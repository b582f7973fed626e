// Package lang compiles the expressions of a route: expr, which is Sakia's own language, and
// Camel's Simple, tokenize, jsonpath, jq, xpath and hl7terser, which is [Field].
//
// An expression never changes the exchange, and its errors give the expression and the place but
// never a value. Start with [Expr].
//
// The build tag sakia_lean leaves out expr, jq and the JSONPath that Camel lacks, for a program whose routes need only Go and Simple.
package lang
