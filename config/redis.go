package config

import (
	"errors"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// Redis says how to reach Redis. The zero value is no Redis. Printing, logging or
// marshalling it never shows a password.
type Redis struct {
	// Addrs are the host:port of the server, of its sentinels, or of some of the
	// cluster's nodes.
	Addrs []string
	// Master is the name that the sentinels know the server by. It is set for
	// Sentinel alone.
	Master string
	// Cluster is set for Redis Cluster.
	Cluster bool
	// DB is the database's number.
	DB int

	User, Password string
	// PasswordFile holds the password, in place of Password.
	PasswordFile string
	// SentinelPasswordFile holds the password of the sentinels, if they have one.
	SentinelPasswordFile string

	TLS bool
	// CAFile replaces the system's roots. CertFile and KeyFile are the client's
	// certificate. All three are PEM.
	CAFile, CertFile, KeyFile string
}

// ParseRedis reads a URL of one of these forms, with rediss in place of redis for TLS:
//
//	redis://[[USER]:PASSWORD@]HOST[:PORT][/DB]
//	redis+sentinel://[[USER]:PASSWORD@]HOST[:PORT],…[/DB]?master=NAME
//	redis+cluster://[[USER]:PASSWORD@]HOST[:PORT],…
//
// The options password_file, sentinel_password_file, ca, cert and key name files.
// An error quotes nothing of the URL, as any part of a mistyped one may be a password.
func ParseRedis(text string) (Redis, error) {
	var r Redis
	scheme, rest, _ := strings.Cut(strings.TrimSpace(text), "://")
	base, kind, _ := strings.Cut(strings.ToLower(scheme), "+")
	if base != "redis" && base != "rediss" || kind != "" && kind != "sentinel" && kind != "cluster" {
		return r, errors.New("a Redis URL begins with redis://, redis+sentinel:// or redis+cluster://, or with rediss for TLS")
	}
	r.TLS, r.Cluster = base == "rediss", kind == "cluster"
	// The last @ ends the password, which may so hold any sign but % unescaped.
	if at := strings.LastIndexByte(rest, '@'); at >= 0 {
		if err := r.readUser(rest[:at]); err != nil {
			return Redis{}, err
		}
		rest = rest[at+1:]
	}
	rest, options, _ := strings.Cut(rest, "?")
	hosts, db, _ := strings.Cut(rest, "/")
	port := "6379"
	if kind == "sentinel" {
		port = "26379"
	}
	err := errors.Join(r.readHosts(hosts, port), r.readDB(db), r.readOptions(options))
	if err == nil && (kind == "sentinel") != (r.Master != "") {
		err = errors.New("redis+sentinel:// and ?master=NAME go together")
	}
	if err == nil {
		err = r.Validate()
	}
	if err != nil {
		return Redis{}, err
	}
	return r, nil
}

func (r *Redis) readUser(text string) error {
	user, password, ok := strings.Cut(text, ":")
	if !ok {
		return errors.New("in a Redis URL, write :PASSWORD@ or USER:PASSWORD@ before the host, and any @ after it as %40")
	}
	var userErr, passwordErr error
	r.User, userErr = url.PathUnescape(user)
	r.Password, passwordErr = url.PathUnescape(password)
	if userErr != nil || passwordErr != nil {
		return errors.New("in a Redis URL, write a % in the user or password as %25")
	}
	return nil
}

func (r *Redis) readHosts(text, defaultPort string) error {
	for addr := range strings.SplitSeq(text, ",") {
		addr = strings.TrimSpace(addr)
		if !strings.Contains(addr, ":") || strings.HasSuffix(addr, "]") {
			addr += ":" + defaultPort
		}
		host, port, err := net.SplitHostPort(addr)
		if n, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || n == 0 || host == "" {
			return errors.New("each address in a Redis URL must be HOST or HOST:PORT")
		}
		r.Addrs = append(r.Addrs, addr)
	}
	return nil
}

func (r *Redis) readDB(text string) (err error) {
	if text == "" {
		return nil
	}
	if r.DB, err = strconv.Atoi(text); err != nil {
		return errors.New("the path of a Redis URL must be a database's number, such as /0")
	}
	return nil
}

func (r *Redis) options() map[string]*string {
	return map[string]*string{
		"master": &r.Master, "password_file": &r.PasswordFile, "sentinel_password_file": &r.SentinelPasswordFile,
		"ca": &r.CAFile, "cert": &r.CertFile, "key": &r.KeyFile,
	}
}

func (r *Redis) readOptions(text string) error {
	problem := errors.New("the options of a Redis URL are master, password_file, sentinel_password_file, ca, cert and key, each given once with a value")
	given, err := url.ParseQuery(text)
	if err != nil {
		return problem
	}
	for name, values := range given {
		field := r.options()[name]
		if field == nil || len(values) != 1 || values[0] == "" {
			return problem
		}
		*field = values[0]
	}
	return nil
}

// Validate reports the choices that cannot work together.
func (r Redis) Validate() error {
	switch {
	case len(r.Addrs) > 1 && !r.Cluster && r.Master == "":
		return errors.New("several Redis addresses need redis+sentinel:// or redis+cluster://")
	case r.Cluster && (r.DB != 0 || r.Master != ""):
		return errors.New("a Redis Cluster has only database 0, and no master's name")
	case r.DB < 0:
		return errors.New("a Redis database's number must not be negative")
	case r.Password != "" && r.PasswordFile != "":
		return errors.New("give Redis a password or a password_file, not both")
	case !r.TLS && r.CAFile+r.CertFile+r.KeyFile != "":
		return errors.New("the Redis options ca, cert and key need TLS: begin the URL with rediss")
	case (r.CertFile == "") != (r.KeyFile == ""):
		return errors.New("the Redis options cert and key go together")
	}
	return nil
}

// Given reports whether there is a Redis to use.
func (r Redis) Given() bool { return len(r.Addrs) > 0 }

// String returns the URL, with any password hidden.
func (r Redis) String() string {
	if !r.Given() {
		return ""
	}
	u := url.URL{Scheme: "redis", Host: strings.Join(r.Addrs, ",")}
	if r.TLS {
		u.Scheme = "rediss"
	}
	if r.Cluster {
		u.Scheme += "+cluster"
	} else if r.Master != "" {
		u.Scheme += "+sentinel"
	}
	if r.User+r.Password != "" {
		u.User = url.UserPassword(r.User, "xxxxx")
	}
	if r.DB != 0 {
		u.Path = strconv.Itoa(r.DB)
	}
	options := url.Values{}
	for name, field := range r.options() {
		if *field != "" {
			options.Set(name, *field)
		}
	}
	u.RawQuery = options.Encode()
	return u.String()
}

// GoString hides the password from %#v.
func (r Redis) GoString() string { return fmt.Sprintf("config.Redis(%q)", r.String()) }

// MarshalText hides the password from JSON, and so from structured logs.
func (r Redis) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText is [ParseRedis], but takes an empty text for no Redis.
func (r *Redis) UnmarshalText(text []byte) (err error) {
	*r = (Redis{})
	if !slices.Contains([]string{"", "off"}, strings.ToLower(strings.TrimSpace(string(text)))) {
		*r, err = ParseRedis(string(text))
	}
	return err
}
