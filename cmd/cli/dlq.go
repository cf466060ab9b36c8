package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/weirstream/weir/internal/command/deadletter"
	"github.com/weirstream/weir/internal/kafka/franz"
)

func (p *program) dlqCommand() *cobra.Command {
	var (
		repair deadletter.Repair
		resend bool
	)
	cmd := &cobra.Command{Use: "dlq APP --brokers HOST:PORT", Short: "List an app's dead letters, and resend or discard them"}
	flags := cmd.Flags()
	flags.BoolVar(&resend, "resend", false, "send each letter that is waiting, once, to the step that it failed at")
	flags.BoolVar(&repair.Discard, "discard", false, "close the letters that are picked, for good")
	flags.Func("value", "resend one letter with this `TEXT` as its value, written as it would be listed", func(text string) error {
		repair.Value = &deadletter.Value{Bytes: []byte(text), Typed: true}
		return nil
	})
	flags.Func("value-file", "resend one letter with the bytes of this `FILE` as its value", func(path string) (err error) {
		repair.Value = new(deadletter.Value)
		repair.Value.Bytes, err = os.ReadFile(path)
		return err
	})
	addFilterFlags(flags, &repair.Filter)
	return p.onApp(appCommand{Command: cmd, needsBrokers: true, takesScripts: true, run: func(ctx context.Context, c *call) error {
		switch {
		case resend && repair.Discard:
			return usagef("give --resend or --discard, and not both")
		case flags.Changed("value") && flags.Changed("value-file"):
			return usagef("give --value or --value-file, and not both")
		case repair.Value != nil && !resend:
			return usagef("a mended value needs --resend")
		case repair.Discard && !repair.IsSet():
			return usagef("say which letters to discard: give --id, --key, --step, --reason, --since or --before")
		}
		client, err := franz.Connect(ctx, &c.Settings)
		if err != nil {
			return err
		}
		defer client.Close()
		if resend || repair.Discard {
			return c.repair(ctx, client, repair)
		}
		return deadletter.List(ctx, client, c.graph, repair.Filter, func(letters []deadletter.Letter) error { return printRows(p, letters...) })
	}})
}

var letterID = regexp.MustCompile(`^\d+:\d+$`)

func addFilterFlags(flags *pflag.FlagSet, filter *deadletter.Filter) {
	flags.Func("id", "pick the letter with this `ID`, as it is listed; repeats", func(text string) error {
		for _, id := range splitList(text) {
			if !letterID.MatchString(id) {
				return fmt.Errorf("%q is not a letter's ID, such as 0:12", id)
			}
			filter.IDs = append(filter.IDs, id)
		}
		return nil
	})
	flags.Func("key", "pick the letters with this `KEY`", func(text string) error {
		filter.Key = &text
		return nil
	})
	flags.StringVar(&filter.Step, "step", "", "pick the letters of the step with this `NAME`")
	flags.StringVar(&filter.Reason, "reason", "", "pick the letters whose reason has this `TEXT`")
	flags.Func("since", "pick the letters written at this `TIME` or later: RFC 3339, or how long ago, as 2h", moment(&filter.Since))
	flags.Func("before", "pick the letters written before this `TIME`", moment(&filter.Before))
}

func moment(field *time.Time) func(string) error {
	return func(text string) error {
		if ago, err := time.ParseDuration(text); err == nil {
			*field = time.Now().Add(-ago)
			return nil
		}
		if field.UnmarshalText([]byte(text)) != nil {
			return errors.New("it must be a time such as 2026-01-31T09:00:00Z, or how long ago, such as 2h")
		}
		return nil
	}
}

func (c *call) repair(ctx context.Context, client *franz.Client, repair deadletter.Repair) error {
	done, wanted, others := 0, deadletter.Resent, 0
	if repair.Discard {
		wanted = deadletter.Discarded
	}
	err := repair.Do(ctx, client, c.graph, func(letters []deadletter.Letter) error {
		for _, letter := range letters {
			if letter.State == wanted {
				done++
			} else {
				others++
			}
		}
		return printRows(c.program, letters...)
	})
	if err == nil || done > 0 {
		c.say("Letters %s: %d. Letters that cannot be: %d.", wanted, done, others)
	}
	if err != nil {
		// Not wrapped: a closed pipe must not pass for a repair that was finished.
		return errors.New(err.Error())
	}
	return nil
}
