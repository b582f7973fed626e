import ca.uhn.hl7v2.*;
import ca.uhn.hl7v2.model.*;
import ca.uhn.hl7v2.parser.*;
import ca.uhn.hl7v2.util.Terser;
import ca.uhn.hl7v2.validation.impl.ValidationContextFactory;
import java.nio.charset.StandardCharsets;
import java.nio.file.*;
import java.util.*;

/** "read FILE..." prints what HAPI reads in each file, and "rate FILE" how many times a second it reads three fields and sets one. */
public class Hapi {
    public static void main(String[] args) throws Exception {
        PipeParser generic = parser(new GenericModelClassFactory(), false), typed = parser(new CanonicalModelClassFactory("2.5.1"), false);
        if (args[0].equals("rate")) {
            String text = Files.readString(Path.of(args[1]));
            System.out.println(Math.max(rate(typed, text), rate(generic, text)));
            return;
        }
        for (String file : Arrays.copyOfRange(args, 1, args.length)) {
            String text = Files.readString(Path.of(file));
            if (file.endsWith(".ack")) { // with HAPI's own validation
                Terser ack = new Terser(parser(new CanonicalModelClassFactory("2.5.1"), true).parse(text));
                print(file, "ack", "", ack.get("/MSA-1") + " " + ack.get("/MSA-2"));
                continue;
            }
            walk(file, generic.parse(text), null, new HashMap<>());
            try {
                walk(file, typed.parse(text), "/", null);
            } catch (HL7Exception | RuntimeException e) {
                print(file, "untyped", "", ""); // it has no structure of version 2.5.1 that fits
            }
        }
    }

    static PipeParser parser(ModelClassFactory factory, boolean validates) {
        HapiContext context = new DefaultHapiContext(factory);
        context.getParserConfiguration().setAllowUnknownVersions(true);
        if (!validates) context.setValidationContext(ValidationContextFactory.noValidation());
        return context.getPipeParser();
    }

    /** Names each segment by its path through the groups, or else by its number among those of its name. */
    static void walk(String file, Group group, String path, Map<String, Integer> counts) throws HL7Exception {
        for (String name : group.getNames()) {
            Structure[] all = group.getAll(name);
            for (int n = 0; n < all.length; n++) {
                if (all[n] instanceof Group inner) {
                    walk(file, inner, path + name + "(" + n + ")/", counts);
                } else if (path == null) {
                    fields(file, "flat", all[n].getName() + "(" + (counts.merge(all[n].getName(), 1, Integer::sum) - 1) + ")", (Segment) all[n]);
                } else if (name.length() == 3 && path.length() > 1) {
                    fields(file, "group", path + name + "(" + n + ")", (Segment) all[n]);
                }
            }
        }
    }

    static void fields(String file, String kind, String path, Segment segment) throws HL7Exception {
        for (int f = 1; f <= segment.numFields(); f++) {
            Type[] repeats = segment.getField(f);
            for (int r = 0; r < repeats.length; r++) {
                for (int c = 1, components = Terser.numComponents(repeats[r]); c <= components; c++) {
                    for (int s = 1, subs = Terser.numSubComponents(repeats[r], c); s <= subs; s++) {
                        String value = Terser.get(segment, f, r, c, s);
                        if (value != null && !value.isEmpty()) print(file, kind, path + "-" + f + "(" + r + ")-" + c + "-" + s, value);
                    }
                }
            }
        }
    }

    static void print(String file, String kind, String path, String value) {
        System.out.println(String.join("\t", file, kind, path, HexFormat.of().formatHex(value.getBytes(StandardCharsets.UTF_8))));
    }

    /** The best of ten half seconds, so that the compiler has warmed up. */
    static double rate(PipeParser parser, String text) throws HL7Exception {
        double best = 0;
        for (int round = 0; round < 10; round++) {
            long start = System.nanoTime(), done = 0;
            for (; System.nanoTime() - start < 500_000_000; done++) {
                Message message = parser.parse(text);
                Terser terser = new Terser(message);
                terser.set("/MSH-5", terser.get("/MSH-9-2") + terser.get("/.PID-3(1)-1") + terser.get("/.OBX-5"));
                if (!parser.encode(message).contains("R01X-99139")) throw new IllegalStateException("another result");
            }
            best = Math.max(best, done * 1e9 / (System.nanoTime() - start));
        }
        return best;
    }
}
