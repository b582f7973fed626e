package main

// The fictional patients get these names. Their phone numbers are from a range that is reserved for fiction.
var (
	givenNames  = []string{"Amaia", "Björn", "Chidi", "Dolores", "Emeka", "Farida", "Gwendolyn"}
	familyNames = []string{"Etxeberria", "Lindqvist", "Okonkwo", "Quintanilla", "Szabó"}
)

// Each body is a format string. Its arguments are the message ID, the time, the patient's number, given name and family
// name, the last digits of the phone number, and the finding.
const (
	subject = `"id":%[1]q,"subject":{"reference":"Patient/%[3]s","display":"%[4]s %[5]s"},`

	labResult = `{"resourceType":"DiagnosticReport",` + subject + `"status":"final","category":"LAB","code":{"text":"Electrolytes"},"issued":%[2]q,` +
		`"result":[{"display":"Sodium","value":139,"unit":"mmol/L","interpretation":"normal"},{"display":"Potassium","value":4.1,"unit":"mmol/L","interpretation":%[7]q}]}`
	radiologyReport = `{"resourceType":"DiagnosticReport",` + subject + `"status":"final","category":"RAD","code":{"text":"Chest X-ray"},"issued":%[2]q,` +
		`"conclusion":"No acute findings. Discussed with %[4]s %[5]s on +44 7700 900%03[6]d."}`
	prescription = `{"resourceType":"MedicationRequest",` + subject + `"status":"active","intent":"order","authoredOn":%[2]q,` +
		`"medicationCodeableConcept":{"text":"Amoxicillin 500 mg"}}`
	referral = `{"resourceType":"ServiceRequest",` + subject + `"status":"active","intent":"order","code":{"text":"Cardiology"},"authoredOn":%[2]q,` +
		`"note":[{"text":"Write to %[4]s.%[5]s@patients.example for an appointment."}]}`
)
