package plan

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/weirstream/weir/config"
)

// Unnamed stands for a place that only the program can open.
const Unnamed = "a storage that the program gives"

// publicName returns what anyone may know of a place, and what means the same in any working folder.
func publicName(place config.Place) string {
	switch {
	case place.Storage != nil:
		return Unnamed
	case place.URL == "":
		return ""
	case !strings.Contains(place.URL, "://"):
		if folder, err := filepath.Abs(place.URL); err == nil {
			return folder
		}
	default:
		if u, err := url.Parse(place.URL); err == nil {
			return (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
		}
	}
	return Unnamed
}
