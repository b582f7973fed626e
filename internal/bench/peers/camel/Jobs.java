import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.Timer;
import java.util.TimerTask;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.camel.Exchange;
import org.apache.camel.builder.RouteBuilder;
import org.apache.camel.main.Main;

/** Camel's contender in the benchmarks. The argument is kafka, batch or memory. It runs until it is killed. */
public class Jobs extends RouteBuilder {
    static final String BYTES = "org.apache.kafka.common.serialization.ByteArray";
    static final AtomicLong originals = new AtomicLong(), copies = new AtomicLong();
    static final ObjectMapper JSON = new ObjectMapper();
    static String job;

    static boolean isFinal(Exchange e) {
        try {
            return JSON.readTree(e.getMessage().getBody(String.class)).path("status").asText().equals("final");
        } catch (IOException cause) {
            throw new UncheckedIOException(cause);
        }
    }

    static String topic(String variable) {
        return "kafka:" + System.getenv(variable) + "?brokers=" + System.getenv("KAFKA_BROKERS");
    }

    @Override
    public void configure() {
        String source = topic("SOURCE") + "&groupId=" + System.getenv("MAIN") + "&autoOffsetReset=earliest&breakOnFirstError=true&consumersCount=6"
                + "&maxPartitionFetchBytes=4194304&keyDeserializer=" + BYTES + "Deserializer&valueDeserializer=" + BYTES + "Deserializer";
        String safe = "&requestRequiredAcks=all&enableIdempotence=true&recordMetadata=false&keySerializer=" + BYTES + "Serializer&valueSerializer=" + BYTES + "Serializer";
        String single = safe + "&lingerMs=0", bulk = safe + "&lingerMs=1&producerBatchSize=262144";
        switch (job) {
            // The wire tap's thread pool does not keep the copies in order.
            case "kafka" -> from(source).wireTap(topic("TAP") + single).to(topic("MAIN") + single);
            // Each exchange contains a whole poll, so patterns cannot work on individual messages.
            case "batch" -> from(source + "&batching=true&pollTimeoutMs=100&maxPollRecords=2000").to(topic("TAP") + bulk).to(topic("MAIN") + bulk);
            default -> {
                from("direct:in").filter(header("kind").isEqualTo("lab")).setHeader("checked", constant("yes")).to("direct:choose");
                from("direct:choose")
                        .choice().when(Jobs::isFinal).process(e -> originals.incrementAndGet()).otherwise().stop().end()
                        .wireTap("direct:copies");
                from("direct:copies").process(e -> copies.incrementAndGet());
            }
        }
    }

    public static void main(String[] args) throws Exception {
        job = args[0];
        Main main = new Main();
        main.configure().addRoutesBuilder(new Jobs());
        if (!job.equals("memory")) {
            main.run();
        }
        main.start();
        new Timer().schedule(new TimerTask() {
            @Override
            public void run() {
                System.out.println("originals " + originals + " copies " + copies);
            }
        }, 0, 20);
        var sender = main.getCamelContext().createProducerTemplate();
        var in = main.getCamelContext().getEndpoint("direct:in");
        for (String body = System.getenv("BODY"); ; ) {
            sender.sendBodyAndHeader(in, body, "kind", "lab");
        }
    }
}
