package file

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/weirstream/weir/sql/internal/format/delimited"
)

// maxAbove is how many lines that are not empty may come before the header.
const maxAbove = 100

// separatorHint is Excel's.
var separatorHint = regexp.MustCompile(`(?i)^[" ]*sep=([^"])[\s",;|]*$`)

// A candidate is a line, split by one separator, as the header.
type candidate struct {
	row
	separator string
	places    []int
	found     int
	missing   []string
}

func dialectOf(separator string) delimited.Dialect {
	return delimited.Dialect{Separator: separator, Quote: `"`, Trims: true}
}

func (c *CSV) findHeader(optional []int) error {
	var (
		separators = []string{",", ";", "\t", "|"}
		above      []row
		nearest    candidate
	)
	for len(above) <= maxAbove {
		text, _, err := c.rows.lines.next()
		text = strings.TrimPrefix(text, byteOrderMark)
		hint := separatorHint.FindStringSubmatch(text)
		switch {
		case errors.Is(err, io.EOF) && above == nil:
			c.places, c.rows.end = slices.Repeat([]int{-1}, len(c.row.Fields)), io.EOF
			return nil
		case errors.Is(err, io.EOF):
			return c.noHeader(nearest)
		case err != nil:
			return err
		case hint != nil:
			separators = hint[1:]
			continue
		case strings.Trim(text, " \",;\t|") == "":
			continue
		}
		line := row{line: c.rows.number, text: text}
		best := c.bestSplit(line, separators, optional)
		if best.missing == nil && best.found > 0 {
			return c.adopt(best, above)
		}
		above = append(above, line)
		if best.found > nearest.found {
			nearest = best
		}
	}
	return c.noHeader(nearest)
}

// bestSplit prefers the separator that finds the most columns, and then that which gives the most cells.
func (c *CSV) bestSplit(line row, separators []string, optional []int) (best candidate) {
	for i, separator := range separators {
		next, dialect := candidate{row: line, separator: separator}, dialectOf(separator)
		next.cells, next.err = dialect.Split(nil, line.text)
		c.match(&next, optional)
		if i == 0 || next.found > best.found || next.found == best.found && len(next.cells) > len(best.cells) {
			best = next
		}
	}
	return best
}

// fold drops a name's case, and its spaces and marks unless it has nothing else.
func fold(name string) string {
	folded := strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || strings.ContainsRune("_-#`[]", r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	if folded == "" {
		return name
	}
	return folded
}

// match gives each field the cell with its very name, or else one like it that no field has by that right.
func (c *CSV) match(header *candidate, optional []int) {
	names := map[string]bool{}
	for _, f := range c.row.Fields {
		names[f.Name] = true
	}
	exact, alike := map[string][]int{}, map[string][]int{}
	for i, cell := range header.cells {
		if names[cell.Text] {
			exact[cell.Text] = append(exact[cell.Text], i)
		} else {
			alike[fold(cell.Text)] = append(alike[fold(cell.Text)], i)
		}
	}
	for i, f := range c.row.Fields {
		fits := exact[f.Name]
		if fits == nil {
			fits = alike[fold(f.Name)]
			delete(alike, fold(f.Name))
		}
		if len(fits) > 1 && header.err == nil {
			header.err = fmt.Errorf("columns %d and %d of the header both name %s: rename one", fits[0]+1, fits[1]+1, f.Name)
		}
		header.places = append(header.places, append(fits, -1)[0])
		header.found += min(len(fits), 1)
		if fits == nil && !slices.Contains(optional, i) {
			header.missing = append(header.missing, f.Name)
		}
	}
}

// adopt takes the header. A line above it that has as many cells is no title, and must not be dropped unseen.
func (c *CSV) adopt(header candidate, above []row) error {
	if header.err != nil {
		return fmt.Errorf("line %d: %w", header.line, header.err)
	}
	if len(header.cells) == 1 { // so a comma is part of its cell
		header.separator = ""
	}
	c.header, c.places, c.rows.dialect = header.row, header.places, dialectOf(header.separator)
	for _, line := range above {
		cells, _ := c.rows.dialect.Split(nil, line.text)
		cells = slices.DeleteFunc(cells, func(cell delimited.Cell) bool { return cell.Text == "" })
		if len(cells) >= max(filled(header.cells), 2) {
			return fmt.Errorf("line %d: the row comes before the header: move the header to the top", line.line)
		}
	}
	return nil
}

func (c *CSV) noHeader(nearest candidate) error {
	if nearest.found == 0 {
		return fmt.Errorf("the file is not JSON Lines, and has no header that names the columns %s", strings.Join(c.row.FieldNames(), ", "))
	}
	return fmt.Errorf("line %d: the header %.200q has no column %s", nearest.line, nearest.text, strings.Join(nearest.missing, ", "))
}
