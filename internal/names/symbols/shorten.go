package symbols

import (
	"strings"

	"github.com/ianlancetaylor/demangle"
)

// longestNameBits bounds the work on one name, which can expand exponentially.
const longestNameBits = 16

// demangleName returns a C++ or Rust name as c++filt shows it, and any other as
// it is, in both cases without a symbol version.
func demangleName(name string) string {
	return demangle.Filter(withoutVersion(name), demangle.MaxLength(longestNameBits))
}

// withoutVersion drops a suffix such as @@GLIBC_2.2.5.
func withoutVersion(name string) string {
	if at := strings.IndexByte(name, '@'); at > 0 && !strings.ContainsAny(name[at:], "/()[]") {
		return name[:at]
	}
	return name
}

const anonymousNamespace = "(anonymous namespace)"

// descriptions start the names of functions that the compiler makes.
var descriptions = []string{
	"non-virtual thunk to ", "virtual thunk to ", "covariant return thunk to ",
	"TLS init function for ", "TLS wrapper function for ",
	"transaction clone for ", "non-transaction clone for ",
	"global constructors keyed to ", "global destructors keyed to ",
}

// operators has each before its own prefixes.
var operators = strings.Fields(`() [] <=> <<= >>= ->* << >> <= >= == != && || ++ -- -> += -= *= /= %= &= |= ^= < > + - * / % & | ^ ~ ! = ,`)

// shorten drops the return type, the parameters and the template arguments of
// a demangled C++ name. It works on the text, since that is all that Chromium's
// directories keep. Names from C, Go and Rust pass through.
func shorten(name string) string {
	head := strings.IndexAny(name, "(< [")
	if head < 0 || strings.Contains(name[:head], ".") || name[0] == '<' || len(name) > 1<<longestNameBits {
		return name
	}
	description, rest := "", name
	for _, d := range descriptions {
		if after, ok := strings.CutPrefix(name, d); ok {
			description, rest = d, after
		}
	}
	rest, _, _ = strings.Cut(rest, " [clone ")
	if short := bareName(rest); short != "" {
		return description + short
	}
	return name
}

func bareName(rest string) string {
	var kept []byte
	keep := func(n int) { kept, rest = append(kept, rest[:n]...), rest[n:] }
	braces, inOperator := 0, false
	for rest != "" {
		switch c := rest[0]; {
		case strings.HasPrefix(rest, anonymousNamespace):
			keep(len(anonymousNamespace))
		case (len(kept) == 0 || !isIdentifier(kept[len(kept)-1])) && operatorLength(rest) > 0:
			keep(operatorLength(rest))
			inOperator = true
		case strings.HasPrefix(rest, " <"): // as in "operator< <int>"
			rest = rest[1:]
		case c == '(' && !inOperator && pointerDeclaratorLength(rest) > 0:
			// The name is inside its return type: "void (*name<int>(int))(char)".
			kept, rest = kept[:0], rest[pointerDeclaratorLength(rest):groupLength(rest)]
		case c == '(' && inOperator && kept[len(kept)-1] == ' ': // a conversion to "void (*)(int)"
			keep(groupLength(rest))
			keep(groupLength(rest))
		case c == ')':
			rest = ""
		case c == '(':
			rest, inOperator = withoutQualifiers(rest[groupLength(rest):]), false
		case c == '<':
			rest = rest[groupLength(rest):]
		case c == ' ' && braces == 0 && !inOperator: // what came before is the return type
			kept, rest = kept[:0], rest[1:]
		case c == '{':
			braces++
			keep(1)
		case c == '}':
			braces--
			keep(1)
		default:
			keep(1)
		}
	}
	return string(kept)
}

// operatorLength measures the word "operator" and its sign at the start of text.
func operatorLength(text string) int {
	after, ok := strings.CutPrefix(text, "operator")
	if !ok || after == "" || isIdentifier(after[0]) || after[0] == ':' {
		return 0
	}
	for _, sign := range operators {
		if strings.HasPrefix(after, sign) {
			return len("operator") + len(sign)
		}
	}
	return len("operator")
}

// pointerDeclaratorLength measures a leading "(*" or "(&".
func pointerDeclaratorLength(text string) int {
	if n := len(text) - len(strings.TrimLeft(text[1:], "*&")); n > 1 {
		return n
	}
	return 0
}

// groupLength measures the (...) or <...> that text starts with. Inside round
// brackets, angle brackets may be comparisons, and do not count.
func groupLength(text string) int {
	round, angle := 0, 0
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == 'o' && i > 0 && !isIdentifier(text[i-1]):
			i += max(operatorLength(text[i:])-1, 0)
		case c == '(':
			round++
		case c == ')':
			round--
		case round == 0 && i > 0 && text[i-1] == ')' && comparisonLength(text[i:]) > 0:
			i += comparisonLength(text[i:]) - 1
		case c == '<' && round == 0:
			angle++
		case c == '>' && round == 0:
			angle--
		}
		if round <= 0 && angle <= 0 {
			return i + 1
		}
	}
	return len(text)
}

// comparisonLength measures the sign in a template argument such as "(N)<(8)".
// A plain ">" is not among them: c++filt puts its comparison in brackets.
func comparisonLength(text string) int {
	for _, sign := range []string{"<<", "<=", "<", ">>", ">="} {
		if strings.HasPrefix(text, sign) {
			return len(sign)
		}
	}
	return 0
}

func withoutQualifiers(text string) string {
	for _, qualifier := range []string{" const", " volatile", " restrict", " &&", " &"} {
		if after, ok := strings.CutPrefix(text, qualifier); ok && (after == "" || !isIdentifier(after[0])) {
			text = after
		}
	}
	return text
}

func isIdentifier(c byte) bool {
	return c == '_' || c >= 0x80 || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}
