"""Prints, for each FORMAT=FILE argument, "ok" or why a parser that shares no code with Sakia refuses it."""
import json
import subprocess
import sys
import warnings
from pathlib import Path

from fhir.resources import R4B
from hl7apy.parser import parse_message
from pydifact.segmentcollection import Interchange


def text(path):
    raw = Path(path).read_bytes()
    try:
        return raw.decode('utf-8-sig')
    except UnicodeDecodeError:
        return raw.decode('latin-1')


def fhir(path):
    if text(path).startswith('<'):
        return xml(path)
    resource = json.loads(text(path))
    return R4B.get_fhir_model_class(resource['resourceType']).model_validate(resource)


def hl7v2(path):
    return parse_message(text(path).replace('\r\n', '\r').replace('\n', '\r').strip())


def edifact(path):
    return list(Interchange.from_str(text(path)).get_messages())


def xml(path):
    return subprocess.run(['xmllint', '--noout', '--nonet', path], check=True, capture_output=True)


PARSERS = {'fhir': fhir, 'hl7v2': hl7v2, 'edifact': edifact, 'xml': xml, 'ccda': xml, 'ubl': xml, 'cii': xml}

warnings.simplefilter('ignore')
for argument in sys.argv[1:]:
    name, _, path = argument.partition('=')
    try:
        PARSERS[name](path)
        print('ok')
    except Exception as error:  # each library has errors of its own
        print(type(error).__name__, *str(error)[:400].split())
