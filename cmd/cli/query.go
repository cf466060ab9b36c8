package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/weirstream/weir/internal/host"
	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/kafka"
	"github.com/weirstream/weir/internal/serve/api"
	"github.com/weirstream/weir/internal/serve/printer"
)

// queryPatience is how long a query is asked again while the answer is a 503.
const queryPatience = 20 * time.Second

type queryFlags struct {
	url, from, to string
	call, standby bool
}

func (p *program) queryCommand() *cobra.Command {
	var f queryFlags
	cmd := &cobra.Command{
		Use:   "query APP STORE [KEY] --url URL",
		Short: "Read a running app's committed state",
		Long:  "With no KEY it lists the store. With --call, the arguments are a function and its NAME=VALUE pairs.",
	}
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "`URL` of any instance, as its log gives it")
	flags.StringVar(&f.from, "from", "", "first `KEY` to list or, for a key's windows, the earliest start in Unix milliseconds")
	flags.StringVar(&f.to, "to", "", "`KEY`, or start, at which to stop")
	flags.BoolVar(&f.call, "call", false, "run a function of the app")
	flags.BoolVar(&f.standby, "or-standby", false, "accept a standby's answer, with its lag, while a task's owner is dead or restoring")
	return p.onApp(appCommand{Command: cmd, takesArgs: true, takesScripts: true, run: func(ctx context.Context, c *call) error {
		q, err := c.newAsker(&f)
		if err != nil {
			return err
		}
		switch {
		case len(c.args) == 0:
			return usagef("name a store, or with --call a function")
		case f.call && f.standby:
			return usagef("no standby runs a function: leave out --or-standby")
		case f.call:
			return q.call(ctx, c.args[0], c.args[1:])
		case len(c.args) == 1:
			return q.list(ctx, c.args[0])
		case len(c.args) == 2:
			return q.get(ctx, c.args[0], c.args[1])
		}
		return usagef("unexpected argument %q: quote a key that has spaces", c.args[2])
	}})
}

type asker struct {
	*program
	client      *http.Client
	base, token string
	args        url.Values
}

func (c *call) newAsker(f *queryFlags) (q *asker, err error) {
	if !strings.HasPrefix(f.url, "http://") && !strings.HasPrefix(f.url, "https://") {
		return nil, usagef("give the --url of an instance, as in http://localhost:8080")
	}
	q = &asker{program: c.program, base: strings.TrimRight(f.url, "/") + "/api/v1/", args: url.Values{}}
	for name, value := range map[string]string{"from": f.from, "to": f.to} {
		if value != "" {
			q.args.Set(name, value)
		}
	}
	if f.standby {
		q.args.Set("standby", "true")
	}
	if c.HTTP.TokenFile != "" {
		if q.token, err = secrets.Read(c.HTTP.TokenFile); err != nil {
			return nil, fmt.Errorf("--http-token-file: %w", err)
		}
	}
	trust, err := secrets.TLS(c.HTTP.CAFile, "", "")
	q.client = &http.Client{Timeout: queryPatience, Transport: &http.Transport{TLSClientConfig: trust, Proxy: http.ProxyFromEnvironment}}
	return q, err
}

func askPatiently[T any](ctx context.Context, q *asker, route, name string) (T, error) {
	for began, tries := time.Now(), 1; ; tries++ {
		answer, err := api.Ask[T](ctx, q.client, q.base+route+"/"+url.PathEscape(name)+"?"+q.args.Encode(), q.token, nil)
		switch {
		case errors.Is(err, api.ErrBroken):
			return answer, fmt.Errorf("the results are incomplete: check --url, and ask again: %w", err)
		case err != nil && api.StatusOf(err) == 0:
			return answer, fmt.Errorf("no answer from the instance: check --url: %w", err)
		}
		if api.StatusOf(err) != http.StatusServiceUnavailable || time.Since(began) > queryPatience || host.Real.Sleep(ctx, kafka.Backoff(tries)) != nil {
			return answer, err
		}
	}
}

func (q *asker) get(ctx context.Context, store, key string) error {
	q.args.Set("key", key)
	entry, err := askPatiently[api.Entry](ctx, q, "stores", store)
	if err != nil {
		return err
	}
	return printRows(q.program, api.Entry{Key: entry.Key, Value: entry.Value, Staleness: entry.Staleness})
}

func (q *asker) list(ctx context.Context, store string) error {
	q.args.Set("limit", "1000")
	for {
		page, err := askPatiently[api.Page](ctx, q, "stores", store)
		for i := range page.Entries {
			page.Entries[i].Staleness = page.Staleness
		}
		if err == nil {
			err = printRows(q.program, page.Entries...)
		}
		q.args.Set("cursor", page.Next)
		if err != nil || page.Next == "" {
			return err
		}
	}
}

// call prints a list as a row for each element.
func (q *asker) call(ctx context.Context, function string, pairs []string) error {
	for _, pair := range pairs {
		name, value, ok := strings.Cut(pair, "=")
		if !ok {
			return usagef("%q is not NAME=VALUE", pair)
		}
		q.args.Set(name, value)
	}
	result, err := askPatiently[json.RawMessage](ctx, q, "call", function)
	if err != nil {
		return err
	}
	var rows []json.RawMessage
	if json.Unmarshal(result, &rows) != nil {
		rows = []json.RawMessage{result}
	}
	out := q.results()
	for _, row := range rows {
		out.Print(printer.Value(row))
	}
	return out.Flush()
}
