package redact

import (
	"hash/maphash"
	"strings"
)

// A meaning is what a field's name says that it holds.
type meaning uint8

const (
	unknownField meaning = iota
	personsName          // always a person's
	anyName              // a person's, a company's or a thing's
	addressPart
	contactField
	nationalID
	patientsID
	anyID
	accountField
	birthField
	secretField
	attachmentField
	noteField
	companyNumber
	labelField  // names a kind of thing, and nobody
	resultField // a measurement or an amount
	codeField
	partyField // the name is a party's alone, as in "patient"
)

// A party is whom an object, or a part of a field's name, is about.
type party uint8

const (
	nobody party = iota
	thing
	company
	buyer // private, unless it has a company's number
	recipient
	staff // the name goes, and the ID stays, since an audit needs it
	person
	patient
)

type field struct {
	meaning meaning
	party   party
	exact   bool
}

// vocabulary has the names of fields in English, Spanish, French and German, in their plain form.
var vocabulary = func() map[string]field {
	all := map[string]field{}
	for m, list := range map[meaning]string{
		personsName: `firstname lastname middlename surname forename givenname givennames familyname maidenname fullname nickname
			fname lname initials family given accountholder cardholder holder signature signedby attention attn username
			apellido apellidos primerapellido segundoapellido nombrecompleto nombreyapellidos titular
			prenom prenoms nomdefamille nomdenaissance nomcomplet nomdusage titulaire
			vorname vornamen nachname familienname geburtsname zuname kontoinhaber karteninhaber`,
		anyName: `name names display displayname nombre nom`,
		addressPart: `address addresses addr addressline street streetname housenumber city town county zip zipcode postcode postalcode
			latitude longitude lat lon lng geolocation birthplace placeofbirth
			direccion domicilio calle ciudad localidad poblacion municipio codigopostal cp lugardenacimiento
			adresse rue ville commune codepostal lieudenaissance anschrift strasse hausnummer stadt ort wohnort plz postleitzahl geburtsort`,
		contactField: `email emails emailaddress mail phone phones phonenumber telephone tel mobile mobilenumber cell fax telecom ipaddress ip
			correo correoelectronico telefono movil celular courriel portable numerodetelephone
			telefon telefonnummer rufnummer handy mobil mobilnummer emailadresse`,
		nationalID: `ssn socialsecuritynumber nationalid nationalidnumber nino passport passportnumber driverslicense driverlicense licensenumber
			licenseplate dni nie nuss curp pasaporte numeroseguridadsocial nir nss numerosecu numerodesecuritesociale securitesociale passeport
			steuerid sozialversicherungsnummer ausweisnummer personalausweis reisepass kennzeichen bsn codicefiscale`,
		patientsID: `mrn medicalrecordnumber medicalrecord nhsnumber memberid subscriberid insurancenumber insuranceid policynumber
			visitnumber encounternumber serialnumber deviceid nhc historiaclinica numerohistoria tarjetasanitaria cip ipp ins numerodossier
			versichertennummer krankenversichertennummer kvnr fallnummer`,
		anyID: `id ids identifier number no nr num ref reference uuid numero identificador identifiant nummer kennung`,
		accountField: `iban accountnumber bankaccount cardnumber creditcard pan cvv cvc cuentabancaria numerodecuenta numerocuenta numerodetarjeta
			numerotarjeta rib numerodecompte numerodecarte kontonummer kartennummer kreditkarte`,
		birthField: `dob birthdate dateofbirth birthday birthtime born dateofdeath deathdate fechanacimiento fechadenacimiento nacimiento
			datedenaissance datenaissance naissance geburtsdatum geburtstag geboren sterbedatum`,
		secretField:     `password authorization cookie contrasena motdepasse passwort employer`,
		attachmentField: `attachment attachments photo picture scan pdf base64 adjunto adjuntos foto piecejointe piecesjointes anhang anhange anlage`,
		noteField: `note notes comment comments remark remarks narrative freetext history impression conclusion summary
			nota notas comentario comentarios observaciones remarque remarques commentaire commentaires bemerkung bemerkungen notiz kommentar anmerkung`,
		companyNumber: `vat vatid vatno vatnumber taxid ein companyid companynumber registrationnumber duns gln cif nifiva siret siren tva numerotva numerodetva
			ustid ustidnr umsatzsteuerid handelsregisternummer steuernummer`,
		labelField: `status state type kind category class priority severity gender sex unit units uom interpretation flag method currency country language
			ward department specialty facility event action source system version encoding dose dosage route frequency diagnosis procedure modality
			estado tipo categoria prioridad sexo genero unidad unidades moneda pais servicio especialidad dosis diagnostico interpretacion
			statut etat categorie priorite sexe unite devise pays service specialite posologie diagnostic
			typ art kategorie prioritat geschlecht einheit wahrung land station abteilung fachrichtung dosierung diagnose`,
		resultField: `value values result amount total price quantity qty count score range valor resultado importe precio cantidad
			valeur resultat montant prix quantite wert ergebnis betrag preis menge summe`,
		codeField: `code loinc snomed icd sku ean gtin codigo`,
	} {
		for name := range strings.FieldsSeq(list) {
			all[name] = field{meaning: m}
		}
	}
	for p, list := range map[party]string{
		patient: `patient pat pt subject beneficiary subscriber member insured paciente asegurado assure beneficiaire patientin patienten versicherter`,
		person: `person user contact emergencycontact contactperson nextofkin relative guardian guarantor spouse mother father parent child employee
			persona usuario contacto familiar tutor madre padre personne utilisateur proche mere pere conjoint
			kontakt notfallkontakt ansprechpartner angehoriger benutzer mutter vater`,
		staff: `practitioner doctor physician nurse surgeon clinician provider prescriber author requester requestedby orderedby performedby createdby
			medico enfermero enfermera facultativo medecin praticien infirmier infirmiere arzt arztin behandler`,
		buyer:     `buyer customer client payer debtor billto billing comprador cliente acheteur facturation kaufer kunde kunden rechnungsempfanger`,
		recipient: `shipto shipping delivery recipient consignee destinatario envio entrega destinataire livraison empfanger liefer lieferung`,
		company: `seller supplier vendor company organization organisation merchant issuer manufacturer hospital clinic lab laboratory insurer bank
			vendedor proveedor emisor empresa laboratorio vendeur fournisseur societe entreprise hopital verkaufer lieferant firma unternehmen krankenhaus`,
		thing: `test analyte exam study panel observation medication drug product item line article prueba analisis medicamento producto articulo linea
			examen analyse medicament produit ligne untersuchung medikament produkt artikel position`,
	} {
		for name := range strings.FieldsSeq(list) {
			all[name] = field{meaning: partyField, party: p}
		}
	}
	return all
}()

// lookUpField tells what a field's name means. It goes by letters alone, so that the result does not
// depend on the letter case.
func (m *message) lookUpField(name string) field {
	const longest, remembered = 64, 2048
	key := maphash.String(m.seed, name) // a name could be somebody's data, so it is not kept
	f, ok := m.fields[key]
	if ok || len(name) > longest {
		return f
	}
	letters := strings.TrimRight(plain(strings.TrimPrefix(strings.ToLower(name), "x-")), "0123456789")
	if f, ok = known(letters); ok {
		f.exact = true
	} else {
		f = compound(letters)
	}
	if len(m.fields) < remembered {
		m.fields[key] = f
	}
	return f
}

// known looks a name up, in the singular too.
func known(letters string) (field, bool) {
	f, ok := vocabulary[letters]
	if !ok && len(letters) > 4 {
		f, ok = vocabulary[strings.TrimSuffix(letters, "s")]
	}
	return f, ok
}

// compound reads a name of two parts. English and German put the head last, as in patientName, and
// Spanish and French first, as in nombreDelPaciente.
func compound(letters string) (best field) {
	for cut := 1; cut < len(letters)-1; cut++ {
		head, isHead := known(letters[cut:])
		if !isHead || head.meaning == partyField {
			continue
		}
		about := partyIn(letters[:cut])
		if about != nobody || len(letters)-cut >= 4 {
			if about == nobody && head.meaning == anyName && vocabulary[letters[:cut]].meaning == labelField {
				about = thing
			}
			best = field{meaning: head.meaning, party: about}
			break
		}
	}
	for cut := len(letters) - 2; cut >= 2 && (best.meaning == unknownField || best.meaning >= noteField); cut-- {
		head, isHead := known(letters[:cut])
		if !isHead || head.meaning >= noteField {
			continue
		}
		if about := partyIn(letters[cut:]); about != nobody || cut >= 5 && best.meaning == unknownField {
			return field{meaning: head.meaning, party: about}
		}
	}
	if about := partyIn(letters); best.meaning == unknownField && about != nobody {
		return field{meaning: partyField, party: about}
	}
	return best
}

// partyIn finds a party at either end of a part of a name.
func partyIn(letters string) party {
	if f, _ := known(letters); f.party != nobody {
		return f.party
	}
	for n := len(letters) - 1; n >= 5; n-- {
		for _, part := range [...]string{letters[len(letters)-n:], letters[:n]} {
			if f := vocabulary[part]; f.party != nobody {
				return f.party
			}
		}
	}
	return nobody
}
