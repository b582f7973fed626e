package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sakia-go/sakia/internal/testenv"
)

const markup = `<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>`

const hospitalRoutes = `
- route:
    id: lab-results
    errorHandler: {deadLetterChannel: "kafka:lab.dead"}
    from:
      uri: kafka:lab.results?groupId=GROUP
      steps:
        - wireTap:
            {id: WT-AUDIT, uri: "kafka:audit.lab", delivery: durable, redact: phi, owner: compliance, retention: 7y, reviewBy: 2099-06-30,
             purpose: Delivery deadlines of critical results, legalBasis: legal obligation}
        - validate: {expr: body.status != nil}
        - choice:
            when: [{expr: body.critical, steps: [to: "kafka:ward.alerts"]}]
            otherwise: {steps: [detour: {name: review, steps: [to: "log:review?showBody=false"]}]}
        - to: kafka:emr.lab
- route:
    id: lab-statistics
    from:
      uri: kafka:audit.lab?groupId=GROUP-statistics
      steps:
        - wireTap: {id: WT-KPI, uri: "kafka:kpi.lab", sample: 25%, fields: [status], owner: operations, purpose: Volumes by hour, retention: 30d, reviewBy: 2020-01-31}
        - wireTap: {id: WT-STUDY, uri: "mock:study", expires: 2020-06-30, owner: research, purpose: A study that has ended}
        - to: store:audit
        - anomaly: {id: volumes, steps: [to: "mock:alerts"]}
        - aggregate:
            correlationExpression: {constant: all}
            aggregationStrategy: "#class:org.apache.camel.processor.aggregate.UseLatestAggregationStrategy"
            completionInterval: 1s
            steps: [to: "mock:dashboard"]
- route:
    id: nightly-export
    autoStartup: false
    from:
      uri: timer:nightly?delay=0&period=1d
      steps:
        - setBody: {constant: 'MARKUP'}
        - throwException: {id: upload, exceptionType: java.io.IOException, message: "the archive refused ${body}"}
`

// startHospital runs routes with a little of everything, under a steady load in which some messages
// are full of markup and some are invalid. Its topics have names fit for a picture, and so stay.
func startHospital(t *testing.T, flags ...string) instance {
	k := testenv.NewKafka(t)
	i := startInstance(t, strings.NewReplacer("GROUP", testenv.Name("lab"), "MARKUP", markup).Replace(hospitalRoutes), flags...)
	feed(t, k, "lab.results", 200*time.Millisecond, func(n int) (string, string) {
		switch {
		case n%500 == 0:
			return "k", "{}"
		case n%10 == 0:
			return "k", fmt.Sprintf(`{"status":%q}`, markup)
		}
		return fmt.Sprint(n), fmt.Sprintf(`{"status":"final","critical":%t,"patientId":"P-%d","patientName":"María García","value":%d.2,"unit":"g/dL"}`, n%23 == 0, n, n%17)
	})
	return i
}
