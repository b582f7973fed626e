package detect

import (
	"net/netip"
	"strings"
	"unicode"
	"unicode/utf8"
)

// emails finds e-mail addresses, including those with the @ URL-encoded as %40.
func (f *Finder) emails() {
	for _, sign := range [...]string{"@", "%40"} {
		for done, at := 0, 0; strings.IndexByte(f.text[at:], sign[0]) >= 0; {
			n := strings.Index(f.text[at:], sign)
			if n < 0 {
				break
			}
			start, domain := done+localPart(f.text[done:at+n]), at+n+len(sign)
			end := domain + domainLength(f.text[domain:])
			if start < at+n && end > domain {
				f.add(start, end, Email)
				done = end
			}
			at = end
		}
	}
}

// localPart returns the offset at which an e-mail address starts. text must end just before the address's @.
func localPart(text string) (start int) {
	const longest = 256
	start = len(text)
	for at := start; at > max(0, len(text)-longest); {
		r, size := utf8.DecodeLastRuneInString(text[:at])
		switch at -= size; {
		case unicode.IsLetter(r) || '0' <= r && r <= '9' || r == '_':
			start = at
		case r != '.' && r != '%' && r != '+' && r != '\'' && r != '-' && !unicode.IsMark(r):
			return start
		}
	}
	return start
}

// domainLength returns the length of the domain name at the start of text, or 0.
func domainLength(text string) (length int) {
	label, letters := 0, -1 // letters counts the letters after a dot, and is -1 once a non-letter follows
	for at, r := range text {
		switch {
		case unicode.IsLetter(r):
			if letters >= 0 {
				if letters++; letters >= 2 {
					length = at + utf8.RuneLen(r)
				}
			}
		case '0' <= r && r <= '9' || r == '-':
			letters = -1
		case r == '.' && label > 0:
			label, letters = -1, 0
		default:
			return length
		}
		label++
	}
	return length
}

// ipv4 returns the end of the IP address that starts at word i, or 0. It ignores an address with fewer than six digits,
// which is more likely a version number.
func (f *Finder) ipv4(i int) int {
	const shortest = 6 + 3
	if !f.isNumber(i+3) || f.gap(i+1) != "." || f.gap(i+3) != "." || f.words[i+3].End-f.words[i].Start < shortest {
		return 0
	}
	if _, err := netip.ParseAddr(f.text[f.words[i].Start:f.words[i+3].End]); err != nil {
		return 0
	}
	return f.words[i+3].End
}

func (f *Finder) ipv6() {
	const shortest = 7 // anything shorter, such as a::b1, is more likely an identifier in code
	isPart := func(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' || c == ':' || c == '.' }
	for end := 0; ; {
		n := strings.IndexByte(f.text[end:], ':')
		if n < 0 {
			return
		}
		start := end + n
		for end = start; end < len(f.text) && isPart(f.text[end]); {
			end++
		}
		for start > 0 && isPart(f.text[start-1]) && f.text[start-1] != '.' {
			start--
		}
		if start > 0 && isAlphanumeric(f.text[start-1]) { // the end of a label, as in source:2001:db8::1
			start += strings.IndexByte(f.text[start:], ':') + 1
		}
		found := strings.TrimRight(f.text[start:end], ".")
		if !strings.HasPrefix(found, "::") {
			start, found = start+len(found)-len(strings.TrimPrefix(found, ":")), strings.TrimPrefix(found, ":")
		}
		if !strings.HasSuffix(found, "::") {
			found = strings.TrimSuffix(found, ":")
		}
		if len(found) < shortest || !strings.Contains(found, "::") && strings.Count(found, ":") < 6 {
			continue
		}
		if _, err := netip.ParseAddr(found); err == nil && (end == len(f.text) || !isLetter(f.text[end])) {
			f.add(start, start+len(found), IP)
		}
	}
}

// phoneNumber returns the span of the phone number that starts at word i. end is 0 if there is none. cued is set if a
// preceding word, such as "tel", announces a phone number.
func (f *Finder) phoneNumber(i int, cued bool) (start, end int) {
	const most = 15
	start = f.words[i].Start
	bracket := start > 0 && f.text[start-1] == '('
	if bracket && strings.HasPrefix(f.text[f.words[i].End:], ")") {
		start--
	}
	before, international := strings.CutSuffix(strings.TrimSuffix(strings.TrimSuffix(f.text[:f.words[i].Start], "("), " "), "+")
	if international = international && (before == "" || !isAlphanumeric(before[len(before)-1])); international {
		start = len(before)
	}
	digits, groups, hyphens, dots := 0, 0, 0, 0
	for j := i; f.isNumber(j) && digits+f.words[j].Len() <= most && (j == i || joinsPhone(f.gap(j))); j++ {
		digits, groups = digits+f.words[j].Len(), groups<<4|f.words[j].Len()
		if j > i && f.gap(j) == "-" {
			hyphens++
		} else if j > i && f.gap(j) == "." {
			dots++
		}
		fits := international && digits >= 8 || cued && digits >= 7 || digits >= 9 && isNationalPhone(f.text[f.words[i].Start:], groups, digits, hyphens, dots)
		if fits && !f.isQuantity(j) {
			end = f.words[j].End
		}
	}
	return start, end
}

func joinsPhone(gap string) bool {
	switch gap {
	case " ", "-", ".", "/", ")", "(", ") ", " (", ")-", " -", "- ", " /", "/ ", " - ", "\u2011", "\u2013":
		return true
	}
	return false
}

// isBarePhone reports whether a number without separators could be a Spanish mobile number, or a ten-digit phone
// number.
func isBarePhone(digits string) bool {
	return len(digits) == 9 && (digits[0] == '6' || digits[0] == '7') || len(digits) == 10 && (digits[0] >= '2' && digits[3] >= '2' || digits[0] == '0' && digits[1] != '0')
}

// isNationalPhone reports whether a number's digits are grouped like the phone numbers of some country. Each
// hexadecimal digit of groups is the length of one group, so 0x334 stands for 555-010-0199.
func isNationalPhone(text string, groups, digits, hyphens, dots int) bool {
	switch first := text[0]; groups {
	case 0x334: // North America and Italy
		return true
	case 0x1334:
		return first == '1'
	case 0x22222: // France
		return first == '0'
	case 0x333: // Spain, Portugal and Poland; with dots it is an amount
		return dots == 0 && (first == '6' || first == '7' || first == '9' || first == '5' && hyphens > 0)
	case 0x3222, 0x2322:
		return first >= '6'
	case 0x244, 0x254: // Mexico and Brazil
		return first != '0' && dots == 0 && hyphens < 2
	case 0x37: // an Italian mobile
		if first == '3' {
			return hyphens+dots == 0
		}
	}
	// Elsewhere a national number starts with 0 and an area code, and an international one with 00.
	if groups < 0x10 || text[0] != '0' || dots > 0 || hyphens > 1 {
		return false
	}
	area := groups
	for area > 0xf {
		area >>= 4
	}
	return area >= 2 && area <= 5 && groups&0xf > 1 && (text[1] != '0' && digits <= 12 || text[1] == '0' && isDigit(text[2]) && text[2] != '0' && digits >= 12 && hyphens == 0)
}
