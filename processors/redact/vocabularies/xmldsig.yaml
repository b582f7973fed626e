# A signature within any document. It no longer verifies after redaction. Its certificate names the signer, who may be a person.
vocabulary: XML Signature
roots: [Signature]
namespaces: [w3.org/2000/09/xmldsig]
complete: true

attachments: [X509Certificate, EncapsulatedX509Certificate, Modulus]
details: [X509SubjectName, KeyName, X509SerialNumber]
codes: [DigestValue, SignatureValue, Exponent, Algorithm, Id, URI, Type, Target, ObjectReference, Identifier]
