package cli

import _ "time/tzdata" // for calendar windows, as the image has no zone files
