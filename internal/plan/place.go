package plan

import (
	"net/url"
	"path/filepath"
	"strings"

	"github.com/weirstream/weir/config"
)

const (
	unnamed = "a storage that the program gives"
	// elided follows a URL that had more, which may be secret.
	elided = "?…"
)

// publicName returns what anyone may know of a place, and what means the same in any working folder.
func publicName(place config.Place) string {
	switch {
	case place.Storage != nil:
		return unnamed
	case place.URL == "":
		return ""
	case !strings.Contains(place.URL, "://"):
		if folder, err := filepath.Abs(place.URL); err == nil {
			return folder
		}
		return unnamed
	}
	u, err := url.Parse(place.URL)
	if err != nil {
		return unnamed
	}
	name := (&url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path}).String()
	if name != place.URL {
		name += elided
	}
	return name
}

// Opens reports whether an App's Savepoints is all of the place's URL.
func Opens(name string) bool { return name != unnamed && !strings.HasSuffix(name, elided) }
