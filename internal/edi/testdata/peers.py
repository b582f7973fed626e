"""Prints what pydifact and pyx12 read in each file, in the form of Hapi.java."""
import collections, io, logging, sys, warnings

warnings.simplefilter("ignore")


def show(file, kind, path, value):
    print(file, kind, path, value.encode().hex(), sep="\t")


def values(file, segments):
    counts = collections.Counter()
    for name, fields in segments:
        for f, components in enumerate(fields, 1):
            for c, value in enumerate(components, 1):
                if value:
                    show(file, "flat", f"{name}({counts[name]})-{f}(0)-{c}-1", value)
        counts[name] += 1


def edifact(file, text):
    from pydifact.parser import Parser
    from pydifact.segmentcollection import Interchange

    if file.endswith(".ack"):
        (message,) = Interchange.from_str(text).get_messages()
        message.validate()
        show(file, "ack", "", message.type + " " + "".join(s[3] for s in message.get_segments("UCI")))
    else:
        values(file, ((s.tag, [[e] if isinstance(e, str) else e or [] for e in s.elements]) for s in Parser().parse(text) if s.tag != "UNA"))


def x12(file, text):
    import pyx12.params, pyx12.x12file, pyx12.x12n_document

    if file.endswith(".ack"):  # held to the implementation guide
        logging.basicConfig(level=logging.ERROR)
        show(file, "ack", "", str(pyx12.x12n_document.x12n_document(pyx12.params.params(), io.StringIO(text), None, None)))
    else:
        values(file, ((s.get_seg_id(), [[part.get_value() for part in e.elements] for e in s.elements]) for s in pyx12.x12file.X12Reader(io.StringIO(text))))


for file in sys.argv[1:]:
    text = open(file, encoding="utf-8", newline="").read()
    (x12 if text.startswith("ISA") else edifact)(file, text)
