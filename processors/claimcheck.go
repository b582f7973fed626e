package processors

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/sakia-go/sakia/internal/java"
	"github.com/sakia-go/sakia/route"
)

// Claim is an operation of a [ClaimCheck].
type Claim string

// Set, Get and GetAndRemove store and retrieve a message by key. Push and Pop use a stack.
const (
	Set          Claim = "Set"
	Get          Claim = "Get"
	GetAndRemove Claim = "GetAndRemove"
	Push         Claim = "Push"
	Pop          Claim = "Pop"
)

const (
	claimsProperty = "CamelClaimCheckRepository"
	stackProperty  = "CamelClaimCheckStack"
)

// ClaimCheck stores a copy of the message inside its own exchange, or restores a copy that was stored earlier. The
// stored copy is called a claim. Retrieving a claim that does not exist leaves the message unchanged.
type ClaimCheck struct {
	Operation Claim
	Key       route.Expression
	// Filter selects what is restored, as in Camel. It is a comma-separated list of the rules body, headers and
	// header:PATTERN. The prefix - excludes that part from being restored, and the prefix -- removes it from the
	// message.
	//
	// If Filter is empty or *, the body and all headers are restored. A restored header replaces any current header
	// with the same name.
	Filter string
	// Strategy, if set, combines the current message with the claim. Filter is then not used.
	Strategy Strategy
}

// Check returns an error if the options are invalid.
func (c ClaimCheck) Check() error {
	for _, rule := range java.Cut(c.Filter, ",") {
		if what, _, _ := strings.Cut(strings.TrimLeft(rule, " +-"), ":"); !slices.Contains([]string{"*", "body", "header", "headers", "attachments"}, strings.TrimSpace(what)) {
			return fmt.Errorf("claimCheck: the filter rule %q is not valid; use body, headers or header:PATTERN", rule)
		}
	}
	if keyed := c.Operation == Set || c.Operation == Get || c.Operation == GetAndRemove; keyed && c.Key == nil {
		return fmt.Errorf("claimCheck: %s needs a key", c.Operation)
	} else if !keyed && c.Operation != Push && c.Operation != Pop {
		return fmt.Errorf("claimCheck: the operation is %q; use Set, Get, GetAndRemove, Push or Pop", c.Operation)
	}
	return route.Check(c.Key)
}

// Process performs the operation on ex.
func (c ClaimCheck) Process(ctx context.Context, ex *route.Exchange) error {
	key, err := text(ctx, c.Key, ex)
	if err != nil {
		return err
	}
	// Claims are kept serialised in properties, so that they are included when the exchange is copied or saved.
	claims, _ := ex.Properties()[claimsProperty].(map[string]any)
	stack, _ := ex.Properties()[stackProperty].([]any)
	var claim any
	if c.Operation == Set || c.Operation == Push {
		message := ex.Copy()
		message.Forget()
		data, _ := message.AppendBinary(nil)
		claim = string(data)
	}
	switch c.Operation {
	case Set:
		if claims == nil {
			claims = map[string]any{}
		}
		claims[key], ex.Properties()[claimsProperty] = claim, claims
		return nil
	case Push:
		ex.Properties()[stackProperty] = append(stack, claim)
		return nil
	case Pop:
		if n := len(stack) - 1; n >= 0 {
			claim, ex.Properties()[stackProperty] = stack[n], stack[:n]
		}
	default:
		if claim = claims[key]; c.Operation == GetAndRemove {
			delete(claims, key)
		}
	}
	var message route.Exchange
	if claim == nil {
		return nil
	} else if err := message.UnmarshalBinary([]byte(route.Text(claim))); err != nil {
		return err
	} else if c.Strategy.Add != nil {
		return c.Strategy.merge(ctx, ex, ex.Copy(), &message)
	}
	c.restore(ex, &message)
	return nil
}

// A claimRule is one part of a filter, such as -header:foo*.
type claimRule struct{ sign, what, pattern string }

func (c ClaimCheck) rules() (rules []claimRule) {
	for _, text := range java.Cut(c.Filter, ",") {
		text = strings.TrimPrefix(strings.TrimSpace(text), "+")
		bare := strings.TrimLeft(text, "-")
		if what, pattern, _ := strings.Cut(bare, ":"); what != "*" && what != "" {
			rules = append(rules, claimRule{text[:len(text)-len(bare)], strings.TrimSpace(what), pattern})
		}
	}
	return rules
}

func (c ClaimCheck) restore(ex, claim *route.Exchange) {
	rules := c.rules()
	// ruled reports whether a rule with the given sign matches the header. The header "" means the body.
	ruled := func(sign, header string) bool {
		return slices.ContainsFunc(rules, func(r claimRule) bool {
			if r.sign != sign || header == "" {
				return r.sign == sign && r.what == "body"
			}
			return strings.HasPrefix(r.what, "header") && (r.pattern == "" || java.Pattern(r.pattern)(header))
		})
	}
	selective := slices.ContainsFunc(rules, func(r claimRule) bool { return r.sign == "" })
	// As in Camel, a rule such as -header:foo restores all other headers, unless another pattern selects headers.
	allOthers := slices.ContainsFunc(rules, func(r claimRule) bool { return r.sign == "-" && r.pattern != "" }) &&
		!slices.ContainsFunc(rules, func(r claimRule) bool { return r.sign == "" && r.pattern != "" })
	if ruled("", "") || !selective && !ruled("-", "") {
		ex.TakeBody(claim)
	}
	back := slices.DeleteFunc(claim.Headers, func(h route.Header) bool {
		return ruled("-", h.Name) || selective && !allOthers && !ruled("", h.Name)
	})
	for _, h := range back {
		ex.Headers.Delete(h.Name)
	}
	ex.Headers = append(ex.Headers, back...)
	if ex.RemoveHeaders(func(name string) bool { return ruled("--", name) }); ruled("--", "") {
		_ = ex.SetBody(nil) // setting a nil body cannot fail
	}
}
