package cli

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"
)

// progressBar shows on a terminal only. A negative total is an unknown one.
func (p *program) progressBar(total int64, options ...progressbar.Option) *progressbar.ProgressBar {
	if total <= 0 || !isTerminal(p.stderr) {
		total = -1
	}
	to := io.Discard
	if isTerminal(p.stderr) {
		to = p.stderr
	}
	return progressbar.NewOptions64(total, append(options, progressbar.OptionSetWriter(to), progressbar.OptionShowCount(),
		progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish(), progressbar.OptionSetSpinnerChangeInterval(0))...)
}
