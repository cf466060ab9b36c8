package scalar

import (
	"errors"
	"strings"

	"github.com/weirstream/weir/sql/internal/types"
)

// A link is a URL in parts, with nothing decoded or checked, as java.net.URL has it. Go's parser
// refuses much that is found in logs. A part that is missing is NULL.
type link struct {
	protocol, authority, userInfo, host, file, path, query, ref value
}

var linkParts = map[string]func(link) value{
	"PROTOCOL": func(l link) value { return l.protocol }, "AUTHORITY": func(l link) value { return l.authority },
	"USERINFO": func(l link) value { return l.userInfo }, "HOST": func(l link) value { return l.host },
	"FILE": func(l link) value { return l.file }, "PATH": func(l link) value { return l.path },
	"QUERY": func(l link) value { return l.query }, "REF": func(l link) value { return l.ref },
}

func linkPart(name string) (func(link) value, error) {
	part, ok := linkParts[strings.ToUpper(name)]
	if !ok {
		return nil, errors.New("the parts are PROTOCOL, AUTHORITY, USERINFO, HOST, FILE, PATH, QUERY and REF")
	}
	return part, nil
}

func parseURL(c *call) (*Expr, error) {
	return prepared(c, types.StringType, 1, linkPart, func(part func(link) value, o *operands) (value, error) {
		l, ok := splitLink(strings.TrimSpace(o.text(0)))
		switch {
		case ok && !o.has(2):
			return part(l), nil
		case ok && strings.EqualFold(o.text(1), "QUERY"):
			for pair := range strings.SplitSeq(l.query.S, "&") {
				if key, text, found := strings.Cut(pair, "="); found && key == o.text(2) {
					return textValue(text), nil
				}
			}
		}
		return types.Null, nil
	})
}

func splitLink(text string) (l link, ok bool) {
	protocol, text, found := strings.Cut(text, ":")
	protocol = strings.ToLower(protocol)
	if !found || protocol == "" || protocol[0] < 'a' || strings.Trim(protocol, "abcdefghijklmnopqrstuvwxyz0123456789+-.") != "" {
		return l, false
	}
	text, ref, hasRef := strings.Cut(text, "#")
	l = link{protocol: textValue(protocol), ref: textOrNull(ref, hasRef), authority: types.Null, userInfo: types.Null}
	if rest, found := strings.CutPrefix(text, "//"); found {
		end := strings.IndexAny(rest, "/?")
		if end < 0 {
			end = len(rest)
		}
		host := rest[:end]
		l.authority, text = textValue(host), rest[end:]
		if at := strings.LastIndexByte(host, '@'); at >= 0 {
			l.userInfo, host = textValue(host[:at]), host[at+1:]
		}
		if colon := strings.LastIndexByte(host, ':'); colon > strings.LastIndexByte(host, ']') {
			if strings.Trim(host[colon+1:], decimalDigits) != "" {
				return l, false
			}
			host = host[:colon]
		}
		l.host = textValue(host)
	}
	path, query, hasQuery := strings.Cut(text, "?")
	l.file, l.path, l.query = textValue(text), textValue(path), textOrNull(query, hasQuery)
	return l, true
}
