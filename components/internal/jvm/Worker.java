import java.io.*;
import java.net.*;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;
import javax.xml.XMLConstants;
import javax.xml.catalog.*;
import javax.xml.parsers.SAXParserFactory;
import javax.xml.transform.*;
import javax.xml.transform.sax.SAXSource;
import javax.xml.transform.stream.*;
import javax.xml.validation.*;
import org.w3c.dom.ls.*;
import org.xml.sax.*;
import org.xml.sax.helpers.*;

/** Serves the requests of jvm.go, which appends one engine's source to this file. The engine uses these imports. */
public class Worker {
    /** A compiled schema or stylesheet. */
    interface Resource {
        byte[] apply(Message message, List<String> parameters) throws Exception;
    }

    interface Engine {
        Resource load(Path path, String text) throws Exception;
    }

    /** A failure whose text is safe to report, because it quotes no value from a message. */
    static class Refusal extends SAXException {
        Refusal(String text) { super(text); }
    }

    static final SAXParserFactory PARSERS = SAXParserFactory.newDefaultNSInstance();

    public static void main(String[] args) throws Exception {
        Locale.setDefault(Locale.ROOT);
        var in = new DataInputStream(new BufferedInputStream(System.in));
        var out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out)));
        System.setErr(new PrintStream(OutputStream.nullOutputStream())); // xsl:message writes here, and could quote a message
        System.setOut(System.err);
        Thread.currentThread().setContextClassLoader(Worker.class.getClassLoader());
        // Every connection asks for its proxy first, so this blocks any network access that the resolvers have missed.
        ProxySelector.setDefault(new ProxySelector() {
            public List<java.net.Proxy> select(URI uri) { throw new IllegalStateException("no remote document is fetched"); }
            public void connectFailed(URI uri, SocketAddress address, IOException e) {}
        });
        System.setProperty("javax.xml.accessExternalDTD", "");
        PARSERS.setFeature(XMLConstants.FEATURE_SECURE_PROCESSING, true);
        PARSERS.setFeature("http://apache.org/xml/features/nonvalidating/load-external-dtd", false);
        var engine = (Engine) Class.forName(args[0]).getDeclaredConstructor().newInstance();
        var loaded = new HashMap<String, Resource>();
        while (true) {
            var request = new ArrayList<String>();
            for (int n = in.readInt(); n > 0; n--) request.add(new String(in.readNBytes(in.readInt()), StandardCharsets.UTF_8));
            int outcome = 2;
            byte[] answer = {};
            Message message = null;
            try {
                if (!loaded.containsKey(request.get(0))) loaded.put(request.get(0), engine.load(Path.of(request.get(1)), request.get(2)));
                outcome = 1;
                if (request.size() > 3) {
                    message = new Message(request.get(3), Integer.parseInt(request.get(4)), Integer.parseInt(request.get(5)));
                    answer = loaded.get(request.get(0)).apply(message, request.subList(6, request.size()));
                }
                outcome = 0;
            } catch (Exception | StackOverflowError | OutOfMemoryError e) {
                answer = (message == null ? inResource(e) : message.explain(e)).getBytes(StandardCharsets.UTF_8);
            }
            out.writeByte(outcome);
            out.writeInt(answer.length);
            out.write(answer);
            out.flush();
        }
    }

    static Refusal refusalIn(Throwable e) {
        while (e != null && !(e instanceof Refusal)) e = e.getCause();
        return (Refusal) e;
    }

    static String place(String uri, int line) {
        return uri == null ? "" : uri.substring(uri.lastIndexOf('/') + 1) + (line > 0 ? ":" + line : "") + ": ";
    }

    static String inResource(Throwable e) {
        if (refusalIn(e) != null) return refusalIn(e).getMessage();
        String text = String.valueOf(e.getMessage()).replaceAll("\\s+", " ");
        return e instanceof SAXParseException at ? place(at.getSystemId(), at.getLineNumber()) + text : text;
    }

    /** A parser that ignores an external DTD, and refuses an external entity. */
    public static class Parser extends XMLFilterImpl {
        public Parser() throws Exception { super(PARSERS.newSAXParser().getXMLReader()); }

        public InputSource resolveEntity(String publicId, String systemId) throws SAXException, IOException {
            // Saxon passes the argument of parse-xml-fragment as an in-memory entity.
            boolean isFragment = "http://www.saxonica.com/parse-xml-fragment/actual.xml".equals(systemId);
            InputSource fragment = isFragment ? super.resolveEntity(publicId, systemId) : null;
            if (fragment == null || fragment.getCharacterStream() == null) throw new Refusal("it has an external entity, and none is ever read");
            return fragment;
        }

        public void skippedEntity(String name) throws SAXException {
            throw new Refusal("it has an entity from an external DTD, and none is ever read");
        }
    }

    /**
     * Returns the local file that a reference points to, or null if the reference is remote. A catalog.xml beside the
     * main schema or stylesheet can map a remote URI to a local copy.
     */
    static Path local(Path first, String base, String reference) throws Exception {
        URI uri = (base == null ? first.toUri() : new URI(base)).resolve(reference.replace(" ", "%20").replace('\\', '/'));
        Path catalog = first.resolveSibling("catalog.xml");
        if (!"file".equals(uri.getScheme()) && Files.exists(catalog)) {
            Catalog entries = CatalogManager.catalog(CatalogFeatures.defaults(), catalog.toUri());
            String copy = Optional.ofNullable(entries.matchSystem(uri.toString())).orElse(entries.matchURI(uri.toString()));
            if (copy != null) uri = new URI(copy);
        }
        if (!"file".equals(uri.getScheme()) || uri.getAuthority() != null) return null;
        return Path.of(uri);
    }

    static Refusal remote(String reference) {
        return new Refusal(reference + " is remote, and is never fetched; save a copy, and name it in a catalog.xml beside the main schema or stylesheet");
    }

    /** A message body as a SAX source. It tracks the current element, for error messages and the depth limit. */
    static class Message extends XMLFilterImpl {
        final String text;
        final int mostBytes, deepest;
        final Deque<String> open = new ArrayDeque<>();
        SAXParseException malformed;

        Message(String text, int mostBytes, int deepest) throws Exception {
            super(new Parser());
            this.text = text;
            this.mostBytes = mostBytes;
            this.deepest = deepest;
        }

        SAXSource source() { return new SAXSource(this, new InputSource(new StringReader(text))); }

        String path() { return "/" + String.join("/", open); }

        public void startElement(String uri, String local, String name, Attributes attributes) throws SAXException {
            open.addLast(name);
            if (open.size() > deepest) throw new Refusal("the XML is nested deeper than the limit of " + deepest + " levels");
            super.startElement(uri, local, name, attributes);
        }

        public void endElement(String uri, String local, String name) throws SAXException {
            super.endElement(uri, local, name);
            open.removeLast();
        }

        public void fatalError(SAXParseException e) throws SAXException { throw malformed = e; }

        String explain(Throwable e) {
            if (malformed != null) return "not valid XML at line " + malformed.getLineNumber() + ", column " + malformed.getColumnNumber();
            return refusalIn(e) != null ? refusalIn(e).getMessage() : "it fails with " + e.getClass().getName();
        }
    }
}
