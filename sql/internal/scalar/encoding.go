package scalar

import (
	"crypto"
	_ "crypto/md5" // for crypto.MD5, and so on
	_ "crypto/sha1"
	_ "crypto/sha256"
	_ "crypto/sha512"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"net/url"
	"strconv"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/weirstream/weir/sql/internal/types"
)

var encodingRules = map[string]rule{
	"BIN":   total(givesText, func(o *operands) value { return textValue(strconv.FormatUint(uint64(o.integer(0)), 2)) }, anInteger),
	"HEX":   toHex,
	"UNHEX": total(givesBytes, fromHex, aText),
	"TO_BASE64": partial(givesText, func(o *operands) (value, error) {
		return textValue(base64.StdEncoding.EncodeToString([]byte(o.text(0)))), nil
	}, aString),
	"FROM_BASE64": partial(givesText, fromBase64, aString),
	"ENCODE":      taking(recode(types.BytesType, charset.encode), aText, aText),
	"DECODE":      taking(recode(types.StringType, charset.decode), someBytes, aText),

	"URL_ENCODE": partial(givesText, func(o *operands) (value, error) {
		return textValue(javaEscapes.Replace(url.QueryEscape(o.text(0)))), nil
	}, aText),
	"URL_DECODE": total(givesText, func(o *operands) value {
		text, err := url.QueryUnescape(o.text(0))
		return textOrNull(strings.ToValidUTF8(text, "\uFFFD"), err == nil)
	}, aText),
	"PARSE_URL": taking(parseURL, aText, aText, optional(aText)),

	"MD5": hashing(crypto.MD5), "SHA1": hashing(crypto.SHA1),
	"SHA224": hashing(crypto.SHA224), "SHA256": hashing(crypto.SHA256), "SHA384": hashing(crypto.SHA384), "SHA512": hashing(crypto.SHA512),
	"SHA2": taking(sha2, aString, anInteger),
}

// javaEscapes turns Go's escaping of a form's field into Java's.
var javaEscapes = strings.NewReplacer("%2A", "*", "~", "%7E")

func toHex(c *call) (*Expr, error) {
	if c.fits(anInteger) {
		return c.unary(types.StringType, func(v value) (value, error) { return textValue(fmt.Sprintf("%X", uint64(v.N))), nil }), nil
	}
	if !c.fits(aString) {
		return nil, c.refuse("(integer, text or bytes)")
	}
	c.failsIf(true)
	return c.strict(types.StringType, func(o *operands) (value, error) { return textValue(fmt.Sprintf("%X", o.text(0))), nil }), nil
}

// fromHex gives NULL for other characters. The first of an odd number of digits stands for a zero byte, as Flink's manual has it.
func fromHex(o *operands) value {
	odd := len(o.text(0)) % 2
	decoded, err := hex.DecodeString(strings.Repeat("00", odd) + o.text(0)[odd:])
	return textOrNull(string(decoded), err == nil)
}

func fromBase64(o *operands) (value, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(o.text(0), "="))
	if err != nil {
		return types.Null, err
	}
	return validText(types.Borrow(decoded))
}

func digest(algorithm crypto.Hash, text string) value {
	h := algorithm.New()
	h.Write([]byte(text))
	return textValue(hex.EncodeToString(h.Sum(nil)))
}

func hashing(algorithm crypto.Hash) rule {
	return total(giving(types.Sized(types.Char, 2*algorithm.Size())), func(o *operands) value { return digest(algorithm, o.text(0)) }, aString)
}

var (
	sha2Family    = map[int64]crypto.Hash{224: crypto.SHA224, 256: crypto.SHA256, 384: crypto.SHA384, 512: crypto.SHA512}
	errBadSHA2Len = errors.New("the length of a SHA2 must be 224, 256, 384 or 512")
)

func sha2(c *call) (*Expr, error) {
	bits, known := c.constant(1)
	if known && sha2Family[bits.N] == 0 {
		return nil, errBadSHA2Len
	}
	c.failsIf(!known)
	return c.binary(types.Sized(types.VarChar, 2*crypto.SHA512.Size()), func(text, bits value) (value, error) {
		algorithm, ok := sha2Family[bits.N]
		if !ok {
			return types.Null, errBadSHA2Len
		}
		return digest(algorithm, text.S), nil
	}), nil
}

// A charset refuses what it cannot hold, where Java would put a question mark.
type charset struct {
	encoding.Encoding
	ascii bool
}

var (
	errNotInCharset   = errors.New("it does not fit the character set")
	errUnknownCharset = errors.New("the character sets are US-ASCII, ISO-8859-1, UTF-8, UTF-16, UTF-16BE and UTF-16LE")
)

func charsetNamed(name string) (charset, error) {
	switch strings.ReplaceAll(strings.ToUpper(name), "-", "") {
	case "UTF8":
		return charset{Encoding: unicode.UTF8}, nil
	case "USASCII", "ASCII":
		return charset{Encoding: unicode.UTF8, ascii: true}, nil
	case "ISO88591", "LATIN1":
		return charset{Encoding: charmap.ISO8859_1}, nil
	case "UTF16":
		return charset{Encoding: unicode.UTF16(unicode.BigEndian, unicode.UseBOM)}, nil
	case "UTF16BE":
		return charset{Encoding: unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)}, nil
	case "UTF16LE":
		return charset{Encoding: unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)}, nil
	}
	return charset{}, errUnknownCharset
}

func (cs charset) encode(text string) (string, bool) {
	encoded, err := cs.NewEncoder().String(text)
	tooWide := cs.ascii && strings.ContainsFunc(text, func(c rune) bool { return c > 0x7F })
	return encoded, err == nil && !tooWide
}

// decode tells the decoder's marks for bad bytes from those that were in the text by encoding it again.
func (cs charset) decode(encoded string) (string, bool) {
	text, err := cs.NewDecoder().String(encoded)
	again, ok := cs.encode(text)
	return text, err == nil && ok && (again == encoded || !strings.Contains(text, "\uFFFD"))
}

func recode(result *types.Type, convert func(charset, string) (string, bool)) rule {
	return func(c *call) (*Expr, error) {
		c.failsIf(true)
		return prepared(c, result, 1, charsetNamed, func(cs charset, o *operands) (value, error) {
			converted, ok := convert(cs, o.text(0))
			if !ok {
				return types.Null, errNotInCharset
			}
			return textValue(converted), nil
		})
	}
}
