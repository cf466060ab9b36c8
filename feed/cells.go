package feed

import (
	"fmt"
	"strings"
)

// splitCells appends the trimmed cells of a row. Unlike encoding/csv, it allows
// spaces on both sides of a quoted cell.
func splitCells(cells []string, text string, separator byte) ([]string, error) {
	for {
		quoted, rest, isQuoted := "", text, false
		if inside, ok := strings.CutPrefix(strings.TrimLeft(text, " "), `"`); ok {
			if quoted, rest, isQuoted = cutQuoted(inside); !isQuoted {
				return cells, errOpenQuote
			}
		}
		end := strings.IndexByte(rest, separator)
		if end < 0 {
			end = len(rest)
		}
		cell := strings.TrimSpace(rest[:end])
		if isQuoted {
			if cell != "" {
				return cells, fmt.Errorf("%.40q follows the closing quote of a cell", cell)
			}
			cell = strings.TrimSpace(quoted)
		}
		cells = append(cells, cell)
		if end == len(rest) {
			return cells, nil
		}
		text = rest[end+1:]
	}
}

// cutQuoted cuts at the first quote that is not doubled.
func cutQuoted(text string) (cell, rest string, closed bool) {
	for i := 0; i < len(text); i++ {
		if text[i] != '"' {
			continue
		}
		if !strings.HasPrefix(text[i+1:], `"`) {
			return strings.ReplaceAll(text[:i], `""`, `"`), text[i+1:], true
		}
		i++
	}
	return "", "", false
}

// filled counts the cells up to the last that is not empty.
func filled(cells []string) int {
	n := len(cells)
	for n > 0 && cells[n-1] == "" {
		n--
	}
	return n
}
