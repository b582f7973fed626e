
/** Runs XSLT 1.0 to 3.0 on Saxon. It uses only what versions 9.9 to 12 all have in common. */
class Stylesheets implements Worker.Engine {
    public Stylesheets() {}

    /** Keeps the first error, since the exception that follows only says that there were some. */
    static class Errors implements ErrorListener {
        TransformerException first;

        public void warning(TransformerException e) {}
        public void error(TransformerException e) { first = first == null ? e : first; }
        public void fatalError(TransformerException e) { error(e); }

        String place(TransformerException e) {
            return e.getLocator() == null ? "" : Worker.place(e.getLocator().getSystemId(), e.getLocator().getLineNumber());
        }
    }

    static SAXSource source(Path file, String text) throws Exception {
        var input = new InputSource(file.toUri().toString());
        if (!text.isEmpty()) input.setCharacterStream(new StringReader(text));
        return new SAXSource(new Worker.Parser(), input);
    }

    /** Errors quote a reference only while compiling. At run time, it may have come from the message. */
    static boolean compiling;

    static URIResolver resolver(Path first) {
        return (reference, base) -> {
            try {
                Path file = reference.isEmpty() && base != null ? Path.of(new URI(base)) : Worker.local(first, base, reference);
                if (file == null) throw Worker.remote(compiling ? reference : "a document that it asks for");
                return new StreamSource(file.toFile());
            } catch (Exception e) {
                throw new TransformerException(e);
            }
        };
    }

    public Worker.Resource load(Path path, String text) throws Exception {
        var factory = new net.sf.saxon.TransformerFactoryImpl();
        factory.setFeature(XMLConstants.FEATURE_SECURE_PROCESSING, true); // disables xsl:result-document and environment variables
        factory.getConfiguration().setLineNumbering(true);
        factory.getConfiguration().setSourceParserClass(Worker.Parser.class.getName());
        factory.getConfiguration().setStyleParserClass(Worker.Parser.class.getName());
        factory.setURIResolver(resolver(path));
        var errors = new Errors();
        factory.setErrorListener(errors);
        try {
            compiling = true;
            Templates templates = factory.newTemplates(source(path, text));
            return (message, parameters) -> transform(templates, path, message, parameters);
        } catch (TransformerException e) {
            TransformerException first = errors.first == null ? e : errors.first;
            Throwable cause = first.getCause() instanceof SAXException inner ? inner : first;
            throw new Worker.Refusal((cause instanceof SAXParseException || !text.isEmpty() ? "" : errors.place(first)) + Worker.inResource(cause));
        } finally {
            compiling = false;
        }
    }

    static byte[] transform(Templates templates, Path path, Worker.Message message, List<String> parameters) throws Exception {
        Transformer transformer = templates.newTransformer();
        var errors = new Errors();
        transformer.setErrorListener(errors);
        transformer.setURIResolver(resolver(path));
        for (int i = 0; i < parameters.size(); i += 2) { // untyped, so that a stylesheet can use a parameter as a number
            transformer.setParameter(parameters.get(i), new net.sf.saxon.s9api.XdmAtomicValue(parameters.get(i + 1), net.sf.saxon.s9api.ItemType.UNTYPED_ATOMIC).getUnderlyingValue());
        }
        var out = new ByteArrayOutputStream() {
            public void write(byte[] data, int from, int length) {
                if (length > message.mostBytes - size()) throw new IllegalStateException(new Worker.Refusal("the result is above the limit of " + message.mostBytes + " bytes"));
                super.write(data, from, length);
            }
        };
        try {
            transformer.transform(message.source(), new StreamResult(out));
        } catch (TransformerException e) {
            if (Worker.refusalIn(e) != null) throw e;
            String code = e instanceof net.sf.saxon.trans.XPathException x && x.getErrorCodeQName() != null ? x.getErrorCodeQName().getLocalPart() : "an error";
            throw new Worker.Refusal(errors.place(e) + "it fails with " + code);
        }
        return out.toByteArray();
    }
}
