package datepattern

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"
)

var errUnknownZone = errors.New("it is not a time zone such as Europe/Berlin, UTC or GMT+08:00")

// abbreviations are those that Java takes for zones, and the summer times that texts often have.
var abbreviations = map[string]string{
	"Z": "UTC", "UT": "UTC", "PST": "America/Los_Angeles", "CST": "America/Chicago", "EST": "-05:00", "MST": "-07:00", "HST": "-10:00",
	"AST": "America/Anchorage", "JST": "Asia/Tokyo", "IST": "Asia/Kolkata", "CTT": "Asia/Shanghai", "ECT": "Europe/Paris",
	"AET": "Australia/Sydney", "BET": "America/Sao_Paulo", "PDT": "-07:00", "MDT": "-06:00", "CDT": "-05:00", "EDT": "-04:00", "CEST": "+02:00",
}

// loaded has the zones that have been read from files, by their names.
var loaded sync.Map

// Zone returns the one that Java knows by a name, or by an offset such as GMT+8 or -05:30.
func Zone(name string) (*time.Location, error) {
	name = cmp.Or(abbreviations[name], name)
	offset := strings.TrimPrefix(strings.TrimPrefix(name, "UTC"), "GMT")
	switch {
	case name == "" || name == "Local" || strings.Contains(name, ".") || strings.Contains(name, "//"):
		return nil, errUnknownZone
	case offset == "":
		return time.UTC, nil
	case offset[0] == '+' || offset[0] == '-':
		return fixedZone(offset)
	}
	if zone, ok := loaded.Load(name); ok {
		return zone.(*time.Location), nil
	}
	name = strings.Clone(name)
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, errUnknownZone
	}
	loaded.Store(name, zone)
	return zone, nil
}

func fixedZone(offset string) (*time.Location, error) {
	hourText, minuteText, found := strings.Cut(offset[1:], ":")
	switch {
	case !found && len(hourText) == 4:
		hourText, minuteText = hourText[:2], hourText[2:]
	case !found:
		minuteText = "00"
	}
	hours, badHours := strconv.ParseUint(hourText, 10, 8)
	minutes, badMinutes := strconv.ParseUint(minuteText, 10, 8)
	if badHours != nil || badMinutes != nil || hours > 18 || minutes > 59 {
		return nil, errUnknownZone
	}
	seconds := int(3600*hours + 60*minutes)
	if offset[0] == '-' {
		seconds = -seconds
	}
	return time.FixedZone(fmt.Sprintf("GMT%c%02d:%02d", offset[0], hours, minutes), seconds), nil
}
