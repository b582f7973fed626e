package detect

import (
	"strconv"
	"strings"
)

// mod97 continues a remainder modulo 97: rest is the remainder of the preceding digits, and the result includes the
// digits of s. The letters A to Z count as 10 to 35.
func mod97(rest int, s string) int {
	for i := range len(s) {
		if c := s[i]; c >= 'A' {
			rest = (rest*100 + int(c-'A') + 10) % 97
		} else {
			rest = (rest*10 + int(c-'0')) % 97
		}
	}
	return rest
}

// ibanLengths gives the IBAN length of each country in the IBAN registry, indexed by the two letters of its code.
var ibanLengths = func() (lengths [26][26]uint8) {
	n := 0
	for item := range strings.FieldsSeq(`15 NO 16 BE 18 DK FI FO GL NL FK SD 19 MK SI 20 AT BA EE KZ LT LU XK MN 21 CH HR LI LV
		22 BG BH CR DE GB GE IE ME RS VA 23 AE GI IL IQ TL SO OM 24 AD CZ ES MD PK RO SA SE SK TN VG 25 LY PT ST 26 IS TR
		27 BI DJ FR GR IT MC MR SM 28 AL AZ BY CY DO GT HN HU LB NI PL SV 29 BR EG PS QA UA 30 JO KW MU YE 31 MT SC 32 LC 33 RU`) {
		if length, err := strconv.Atoi(item); err == nil {
			n = length
		} else {
			lengths[item[0]-'A'][item[1]-'A'] = uint8(n)
		}
	}
	return lengths
}()

// isIBAN applies the ISO 13616 check. The caller must check the length for the country, because one VAT number in 97
// passes this check too.
func isIBAN(s string) bool { return mod97(mod97(0, s[4:]), s[:4]) == 1 }

// isCard checks the issuer's prefix and the length, and then the Luhn digit. The Luhn check alone would pass one number
// in ten, including timestamps and article numbers.
func isCard(s string) bool {
	switch n := len(s); {
	case n < 13 || n > 19:
		return false
	case s[0] == '4' && (n == 16 || n == 19), s[0] == '5' && n == 16, s[0] == '6' && n >= 16:
	case s[:2] >= "22" && s[:2] <= "27" && n == 16, s[:2] == "35" && n >= 16:
	case (s[:2] == "34" || s[:2] == "37") && n == 15, (s[:2] == "30" || s[:2] == "36" || s[:2] == "38") && n == 14:
	default:
		return false
	}
	return passesLuhn(s)
}

func passesLuhn(s string) bool {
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

// number returns the value of a string of decimal digits.
func number(digits string) (n int) {
	for i := range len(digits) {
		n = n*10 + int(digits[i]-'0')
	}
	return n
}

// weigh returns the weighted sum of the first digits of s.
func weigh(s string, weights ...int) (sum int) {
	for i, weight := range weights {
		sum += int(s[i]-'0') * weight
	}
	return sum
}

func isMonthAndDay(month, day int) bool { return month >= 1 && month <= 12 && day >= 1 && day <= 31 }

func isDNI(s string) bool {
	first := strings.IndexByte("XYZ", s[0]) // a foreigner's number starts with a letter
	if isDigit(s[0]) {
		first = int(s[0] - '0')
	}
	return first >= 0 && "TRWAGMYFPDXBNJZSQVHLCKE"[(first*1e7+number(s[1:8]))%23] == s[8]
}

// isNUSS checks a Spanish social security number. A leading zero of its middle part does not count.
func isNUSS(s string) bool {
	return mod97(mod97(0, s[:2]), strings.TrimPrefix(s[2:10], "0")) == number(s[10:])
}

func isNIR(s string) bool {
	department := s[5:7]
	switch department { // Corsica has letters
	case "2A":
		department = "19"
	case "2B":
		department = "18"
	}
	return (s[0] == '1' || s[0] == '2') && number(s[13:]) == 97-mod97(mod97(mod97(0, s[:5]), department), s[7:13])
}

// isRVNR checks a German pension insurance number, whose letter counts as its position in the alphabet.
func isRVNR(s string) bool {
	return crossSum(s[:8]+place(s[8])+s[9:11], 2, 1, 2, 5, 7, 1, 2, 1, 2, 1, 2, 1)%10 == number(s[11:])
}

func isKVNR(s string) bool {
	return crossSum(place(s[0])+s[1:9], 1, 2, 1, 2, 1, 2, 1, 2, 1, 2)%10 == number(s[9:])
}

// place returns a letter's position in the alphabet, as two digits.
func place(letter byte) string { return strconv.Itoa(101 + int(letter-'A'))[1:] }

func crossSum(digits string, weights ...int) (sum int) {
	for i, weight := range weights {
		product := int(digits[i]-'0') * weight
		sum += product/10 + product%10
	}
	return sum
}

// isSteuerID checks that just one of the first ten digits repeats, and then ISO 7064 MOD 11,10.
func isSteuerID(s string) bool {
	var counts [10]int
	repeated, product := 0, 10
	for i := range 10 {
		if counts[s[i]-'0']++; counts[s[i]-'0'] == 2 {
			repeated++
		}
		product = ((int(s[i]-'0')+product+9)%10 + 1) * 2 % 11
	}
	return s[0] != '0' && repeated == 1 && (11-product)%10 == number(s[10:])
}

// isPESEL checks a Polish number, whose month has 20 added for a birth since 2000.
func isPESEL(s string) bool {
	month := number(s[2:4])
	return month < 40 && isMonthAndDay(month%20, number(s[4:6])) && weigh(s, 1, 3, 7, 9, 1, 3, 7, 9, 1, 3, 1)%10 == 0
}

func isCPF(s string) bool {
	return strings.Count(s, s[:1]) < len(s) &&
		weigh(s, 10, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == number(s[9:10]) && weigh(s, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == number(s[10:])
}

// isBelgianNumber checks a national register number. For a birth since 2000, the checksum is computed with a 2 in
// front.
func isBelgianNumber(s string) bool {
	key := 97 - number(s[9:])
	return isMonthAndDay(number(s[2:4]), number(s[4:6])) && (key == mod97(0, s[:9]) || key == mod97(2, s[:9]))
}

// isPartitaIVA checks an Italian VAT number. One in forty of these also passes as some country's personal number.
func isPartitaIVA(s string) bool {
	const lastOffice = 121
	return len(s) == 11 && isDigit(s[0]) && number(s[7:10]) <= lastOffice && passesLuhn(s)
}

func isAHV(s string) bool { return weigh(s, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1, 3, 1)%10 == 0 }

func isPersonnummer(s string) bool {
	s = s[len(s)-10:]
	return isMonthAndDay(number(s[2:4]), number(s[4:6])) && passesLuhn(s)
}

// hasMexicanDate checks the date of birth that follows the first four letters. The check digit is ignored, because test
// data seldom has the right one.
func hasMexicanDate(s string) bool { return isMonthAndDay(number(s[6:8]), number(s[8:10])) }

// isPersonalRFC checks a person's Mexican tax number. It rejects the two generic numbers for unidentified domestic and
// foreign buyers.
func isPersonalRFC(s string) bool {
	return hasMexicanDate(s) && (isDigit(s[12]) || s[12] == 'A') && s != "XAXX010101000" && s != "XEXX010101000"
}

func isInsuranceNumber(s string) bool { return !strings.ContainsAny(s[:2], "DFIQUV") && s[8] <= 'D' }

func isBSN(s string) bool { return len(s) == 9 && weigh(s, 9, 8, 7, 6, 5, 4, 3, 2, -1)%11 == 0 }

// isPersonalNIF checks a person's Portuguese tax number. A company's number starts with 5 or more.
func isPersonalNIF(s string) bool {
	return len(s) == 9 && '1' <= s[0] && s[0] <= '3' && weigh(s, 9, 8, 7, 6, 5, 4, 3, 2)*10%11%10 == number(s[8:])
}

func isNHS(s string) bool { return len(s) == 10 && weigh(s, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1)%11 == 0 }
