package syntax

import "fmt"

// An Error is a mistake at a place in the text.
type Error struct {
	Pos
	Message string
}

func (e *Error) Error() string { return e.Message }

// Errorf returns a mistake at a node.
func Errorf(at Node, format string, args ...any) error {
	return &Error{at.At(), fmt.Sprintf(format, args...)}
}

// Suggest returns what may follow a message about an unknown name, such as `: did you mean "price"?`
// It is empty if none of the known names is near.
func Suggest(name string, known []string) string {
	best, least := "", len(name)/3+2
	for _, candidate := range known {
		if d := distance(name, candidate, least); d < least {
			best, least = candidate, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf(": did you mean %q?", best)
}

// longestCompared bounds the work of a suggestion.
const longestCompared = 128

// distance counts the letters to add, drop, change or swap, whatever their case. It may stop at a bound.
func distance(a, b string, bound int) int {
	if max(len(a), len(b)) > longestCompared || max(len(a)-len(b), len(b)-len(a)) >= bound {
		return bound
	}
	const caseBit = 0x20
	same := func(i, j int) bool { return a[i-1]|caseBit == b[j-1]|caseBit }
	var rows [3][longestCompared + 1]int
	for i := range len(a) + 1 {
		row, above, before := &rows[i%3], &rows[(i+2)%3], &rows[(i+1)%3]
		for j := range len(b) + 1 {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case same(i, j):
				row[j] = above[j-1]
			case i > 1 && j > 1 && same(i-1, j) && same(i, j-1):
				row[j] = 1 + min(before[j-2], above[j], row[j-1])
			default:
				row[j] = 1 + min(above[j-1], above[j], row[j-1])
			}
		}
	}
	return rows[len(a)%3][len(b)]
}
