// Package delimited is the format csv, and the cutting of a row of CSV into cells.
package delimited

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"
)

// A Dialect says how cells are marked off. Each mark is one character, or empty if there is none.
type Dialect struct {
	Separator, Quote, Escape string
	// Trims drops the spaces around a cell, but not those inside its quotes.
	Trims bool
}

// A Cell is without its quotes and escapes.
type Cell struct {
	Text   string
	Quoted bool
}

// ErrOpenQuote is the error of a text that ends inside a cell.
var ErrOpenQuote = errors.New("a cell has an opening quote but no closing one")

var errSeveralLines = errors.New("it has a line break outside quotes: write each row as a record of its own")

// Split appends the cells of a row, which may share its memory.
func (d *Dialect) Split(cells []Cell, row string) ([]Cell, error) {
	for {
		cell, rest, err := d.cut(row)
		if err != nil {
			return cells, err
		}
		cells = append(cells, cell)
		if rest == "" {
			return cells, nil
		}
		row = rest[len(d.Separator):]
	}
}

func begins(text, mark string) bool { return mark != "" && strings.HasPrefix(text, mark) }

// cut returns a cell, and the rest from its separator on.
func (d *Dialect) cut(text string) (cell Cell, rest string, err error) {
	if start := d.skipSpace(text); begins(start, d.Quote) {
		return d.cutQuoted(start[len(d.Quote):])
	}
	cell.Text, rest = d.until(text, d.Separator)
	if strings.Contains(text[:len(text)-len(rest)], "\n") && d.Escape == "" {
		return cell, rest, errSeveralLines
	}
	if d.Trims {
		cell.Text = strings.TrimSpace(cell.Text)
	}
	return cell, rest, nil
}

func (d *Dialect) skipSpace(text string) string {
	if d.Separator == " " {
		return text
	}
	return strings.TrimLeft(text, " ")
}

func (d *Dialect) cutQuoted(text string) (cell Cell, rest string, err error) {
	var doubled []string
	for {
		cell.Text, rest = d.until(text, d.Quote)
		if rest == "" {
			return cell, rest, ErrOpenQuote
		}
		rest = rest[len(d.Quote):]
		if !begins(rest, d.Quote) {
			break
		}
		doubled, text = append(doubled, cell.Text), rest[len(d.Quote):]
	}
	if doubled != nil {
		cell.Text = strings.Join(append(doubled, cell.Text), d.Quote)
	}
	cell.Quoted, rest = true, d.skipSpace(rest)
	if rest != "" && !begins(rest, d.Separator) {
		err = fmt.Errorf("%.40q follows the closing quote of a cell", rest)
	}
	return cell, rest, err
}

// controls has the letters that stand for other characters after an escape, as Flink reads them.
var controls = map[string]string{"0": "\x00", "n": "\n", "r": "\r", "t": "\t"}

// until returns what comes before a mark that is not escaped, and the rest from that on.
func (d *Dialect) until(text, mark string) (before, rest string) {
	if d.Escape == "" {
		if at := strings.Index(text, mark); at >= 0 && mark != "" {
			return text[:at], text[at:]
		}
		return text, ""
	}
	var plain strings.Builder
	for text != "" && !begins(text, mark) {
		escaped := begins(text, d.Escape) && len(text) > len(d.Escape)
		if escaped {
			text = text[len(d.Escape):]
		}
		_, size := utf8.DecodeRuneInString(text)
		character := text[:size]
		if control, ok := controls[character]; ok && escaped {
			character = control
		}
		plain.WriteString(character)
		text = text[size:]
	}
	return plain.String(), text
}

var errNeedsQuotes = errors.New("it has the delimiter or a line break: allow quotes, or set the format's 'escape-character'")

// append writes a cell, in quotes if it is told to or they are needed.
func (d *Dialect) append(dst []byte, text string, quoted bool) ([]byte, error) {
	if d.Escape != "" {
		text = strings.ReplaceAll(text, d.Escape, d.Escape+d.Escape)
	}
	special := strings.Contains(text, d.Separator) || strings.ContainsAny(text, "\r\n")
	switch {
	case d.Quote != "" && (quoted || special || strings.Contains(text, d.Quote) || text != strings.TrimSpace(text)):
		return append(append(append(dst, d.Quote...), strings.ReplaceAll(text, d.Quote, d.Quote+d.Quote)...), d.Quote...), nil
	case special && d.Escape == "":
		return dst, errNeedsQuotes
	case special:
		text = strings.NewReplacer(d.Separator, d.Escape+d.Separator, "\n", d.Escape+"n", "\r", d.Escape+"r").Replace(text)
	}
	return append(dst, text...), nil
}
