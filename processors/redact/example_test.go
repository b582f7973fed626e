package redact_test

import (
	"context"
	"fmt"

	"github.com/sakia-go/sakia/processors/redact"
	"github.com/sakia-go/sakia/route"
)

func ExamplePII() {
	redactor := redact.PII([]byte("any text of 16 bytes or more"))

	ex := route.NewExchange([]byte(`{"total":5,"customerId":"C-1001","email":"someone@mail.example"}`))
	if err := redactor.Process(context.Background(), ex); err != nil {
		panic(err)
	}
	fmt.Println(ex.Text())
	// Output: {"total":5,"customerId":"HASH-f02129b22bea4fec"}
}

func ExamplePHI() {
	redactor := redact.PHI([]byte("any text of 16 bytes or more"))

	ex := route.NewExchange([]byte(`{"resourceType":"Observation","subject":{"reference":"Patient/12345"},"valueQuantity":{"value":5.6}}`))
	if err := redactor.Process(context.Background(), ex); err != nil {
		panic(err)
	}
	fmt.Println(ex.Text())

	// What it cannot read is an error, so that a tap does not send it.
	fmt.Println(redactor.Process(context.Background(), route.NewExchange([]byte{0, 1, 2})))
	// Output:
	// {"resourceType":"Observation","subject":{"reference":"Patient/HASH-ce44abed42eefa18"},"valueQuantity":{"value":5.6}}
	// redact: the body is binary, with a control byte at offset 0, and cannot be redacted
}
