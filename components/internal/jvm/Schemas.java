
/** Validates against XML Schema 1.0. */
class Schemas implements Worker.Engine {
    /** Matches the validator's errors that contain only names. Any other error may quote a value. */
    static final String NAMES_ONLY = "(?s)cvc-(complex-type\\.(2\\.[134]|3\\.2\\.[12]|4)|elt\\.1|type\\.3\\.1\\.[12])[.:].*";
    /** Matches the errors that only repeat the preceding error about a wrong value. */
    static final String REPEATS = "(?s)cvc-(type\\.3\\.1\\.3|complex-type\\.2\\.2|attribute\\.3):.*";
    static final int MOST = 10;

    public Schemas() {}

    public Worker.Resource load(Path path, String text) throws Exception {
        var inputs = (DOMImplementationLS) javax.xml.parsers.DocumentBuilderFactory.newDefaultInstance().newDocumentBuilder().getDOMImplementation();
        var factory = SchemaFactory.newDefaultInstance();
        factory.setProperty(XMLConstants.ACCESS_EXTERNAL_SCHEMA, "file");
        factory.setProperty("http://www.oracle.com/xml/jaxp/properties/maxOccurLimit", "0"); // ISO 20022 and others use maxOccurs up to 99,999
        factory.setErrorHandler(new DefaultHandler() {
            public void warning(SAXParseException e) throws SAXException { throw e; } // a missing import is only a warning
            public void error(SAXParseException e) throws SAXException { throw e; }
        });
        factory.setResourceResolver((type, namespace, publicId, reference, base) -> {
            LSInput input = inputs.createLSInput();
            try {
                if (XMLConstants.XML_DTD_NS_URI.equals(type)) { // W3C's own schemas name a DTD, but none needs it
                    input.setCharacterStream(new StringReader(""));
                    return input;
                } else if (reference == null) {
                    return null;
                }
                Path file = Worker.local(path, base, reference);
                if (file == null) throw Worker.remote(reference);
                input.setSystemId(file.toUri().toString());
                return input;
            } catch (Exception e) {
                throw new IllegalArgumentException(e.getMessage(), e);
            }
        });
        Schema schema = factory.newSchema(path.toFile());
        return (message, parameters) -> validate(schema, message);
    }

    static byte[] validate(Schema schema, Worker.Message message) throws Exception {
        var faults = new ArrayList<String>();
        ValidatorHandler validator = schema.newValidatorHandler();
        validator.setErrorHandler(new DefaultHandler() {
            public void error(SAXParseException e) throws SAXException {
                String text = e.getMessage(), rule = text.matches("(?s)[\\w.-]+:.*") ? text.substring(0, text.indexOf(':')) : "its schema";
                String at = "line " + e.getLineNumber() + ", column " + e.getColumnNumber() + ", " + message.path() + ": ";
                if (text.matches(NAMES_ONLY)) {
                    text = text.substring(rule.length() + 2).replaceAll("\"[^\"]*\":", "").replaceAll("\\.$", ""); // without namespaces
                    faults.add(at + (text.length() > 300 ? text.substring(0, 300) + "..." : text));
                } else if (!text.matches(REPEATS) || faults.isEmpty()) {
                    faults.add(at + "a value fails " + rule);
                }
                if (faults.size() == MOST) throw invalid(faults);
            }
        });
        message.setContentHandler(validator);
        message.parse(message.source().getInputSource());
        if (!faults.isEmpty()) throw invalid(faults);
        return new byte[0];
    }

    static Worker.Refusal invalid(List<String> faults) {
        return new Worker.Refusal("it does not meet its schema: " + String.join("; ", faults));
    }
}
