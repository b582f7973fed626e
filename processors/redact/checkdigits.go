package redact

import (
	"strconv"
	"strings"
)

// mod97 returns the remainder of a number in which a letter stands for 10 to 35.
func mod97(s string) (rest int) {
	for _, c := range s {
		if c >= 'A' {
			rest = (rest*100 + int(c-'A') + 10) % 97
		} else {
			rest = (rest*10 + int(c-'0')) % 97
		}
	}
	return rest
}

// ibanLengths has each country of the IBAN registry after the length of its numbers.
var ibanLengths = func() map[string]int {
	lengths, n := map[string]int{}, 0
	for item := range strings.FieldsSeq(`15 NO 16 BE 18 DK FI FO GL NL FK SD 19 MK SI 20 AT BA EE KZ LT LU XK MN 21 CH HR LI LV
		22 BG BH CR DE GB GE IE ME RS VA 23 AE GI IL IQ TL SO OM 24 AD CZ ES MD PK RO SA SE SK TN VG 25 LY PT ST 26 IS TR
		27 BI DJ FR GR IT MC MR SM 28 AL AZ BY CY DO GT HN HU LB NI PL SV 29 BR EG PS QA UA 30 JO KW MU YE 31 MT SC 32 LC 33 RU`) {
		if length, err := strconv.Atoi(item); err == nil {
			n = length
		} else {
			lengths[item] = n
		}
	}
	return lengths
}()

// isIBAN applies ISO 13616. The length matters: one VAT number in 97 passes the check digits too.
func isIBAN(s string) bool {
	return len(s) >= 15 && len(s) == ibanLengths[s[:2]] && mod97(s[4:]+s[:4]) == 1
}

// isCard checks the issuer's prefix and length, then Luhn's digit. One number in ten passes Luhn
// alone, times and article numbers among them.
func isCard(s string) bool {
	switch n := len(s); {
	case n < 13:
		return false
	case s[0] == '4' && (n == 16 || n == 19), s[0] == '5' && n == 16, s[0] == '6' && n >= 16:
	case s[:2] >= "22" && s[:2] <= "27" && n == 16, s[:2] == "35" && n >= 16:
	case (s[:2] == "34" || s[:2] == "37") && n == 15, (s[:2] == "30" || s[:2] == "36" || s[:2] == "38") && n == 14:
	default:
		return false
	}
	sum := 0
	for i := range len(s) {
		digit := int(s[len(s)-1-i] - '0')
		if i%2 == 1 {
			digit = digit*2%10 + digit/5
		}
		sum += digit
	}
	return sum%10 == 0
}

func isDNI(s string) bool {
	if len(s) != 9 {
		return false
	}
	digits := s[:8]
	if foreigner := strings.IndexByte("XYZ", s[0]); foreigner >= 0 {
		digits = strconv.Itoa(foreigner) + s[1:8]
	}
	n, err := strconv.Atoi(digits)
	return err == nil && "TRWAGMYFPDXBNJZSQVHLCKE"[n%23] == s[8]
}

func isNIR(s string) bool {
	if len(s) != 15 {
		return false
	}
	key, _ := strconv.Atoi(s[13:])
	return key == 97-mod97(strings.NewReplacer("2A", "19", "2B", "18").Replace(s[:13])) // Corsica has letters
}

// isRVNR checks a German pension insurance number, whose letter counts as its place in the alphabet.
func isRVNR(s string) bool {
	if len(s) != 12 {
		return false
	}
	digits, sum := s[:8]+strconv.Itoa(101 + int(s[8]-'A'))[1:]+s[9:11], 0
	for i, weight := range []int{2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1} {
		product := int(digits[i]-'0') * weight
		sum += product/10 + product%10
	}
	return sum%10 == int(s[11]-'0')
}
