package formats

import (
	"net/url"
	"strings"

	"github.com/weirstream/weir/internal/host/secrets"
	"github.com/weirstream/weir/internal/schemas/framing"
	"github.com/weirstream/weir/sql/internal/format"
	"github.com/weirstream/weir/sql/internal/format/confluent"
	"github.com/weirstream/weir/sql/internal/format/debezium"
)

func openAvro(o *options) format.Format {
	return openConfluent(o, func(c confluent.Options) (format.Format, error) { return confluent.Open(o.Row, c) })
}

func openDebeziumAvro(o *options) format.Format {
	return openConfluent(o, func(c confluent.Options) (format.Format, error) { return debezium.Avro(o.Row, c) })
}

func openConfluent(o *options, open func(confluent.Options) (format.Format, error)) format.Format {
	subject, _ := o.find("subject", "schema-registry.subject")
	schema, _ := o.find("schema", "schema-registry.schema")
	registry := o.registry()
	if o.err != nil {
		return nil
	}
	f, err := open(confluent.Options{Registry: registry, Subject: subject.Value, Schema: schema.Value, Zone: o.Zone})
	if err != nil {
		o.fail(schema.ValuePos, "%v", err)
	}
	return f
}

func (o *options) registry() *framing.Client {
	address, ok := o.find("url", "schema-registry.url")
	settings := framing.Options{URL: address.Value, TLS: o.tls()}
	if register, given := o.find("auto.register.schemas", "properties.auto.register.schemas"); given {
		settings.ReadOnly = o.among(register, "true", "false") == 1
	}
	o.credentials(&settings)
	switch {
	case !ok:
		o.fail(o.Name, "the format %s needs '%surl', the address of a schema registry", o.Name.Value, o.prefix)
	case strings.Count(address.Value, "://") > 1:
		o.fail(address.ValuePos, "'%s' takes one address: put a load balancer before several", address.Key)
	}
	client, err := framing.NewClient(settings)
	if err != nil {
		o.fail(address, "%v", err)
	}
	return client
}

func (o *options) credentials(settings *framing.Options) {
	if source, ok := o.find("bearer-auth.credentials-source", "properties.bearer.auth.credentials.source"); ok {
		o.among(source, "STATIC_TOKEN")
	}
	token, _ := o.find("bearer-auth.token", "properties.bearer.auth.token")
	settings.Token = token.Value

	source, hasSource := o.find("basic-auth.credentials-source", "properties.basic.auth.credentials.source")
	login, hasLogin := o.find("basic-auth.user-info", "properties.basic.auth.user.info")
	user, password, whole := strings.Cut(login.Value, ":")
	inURL := hasSource && o.among(source, "USER_INFO", "URL") == 1
	switch {
	case hasSource && !inURL && !hasLogin:
		o.fail(source, "'%s' needs '%sbasic-auth.user-info'", source.Key, o.prefix)
	case !hasLogin:
	case !whole:
		o.fail(login, "'%s' must be a user, a colon and a password", login.Key)
	case inURL, strings.Contains(settings.URL, "@"):
		o.fail(login, "the registry's user and password are in its URL: leave '%s' out", login.Key)
	default:
		scheme, host, found := strings.Cut(settings.URL, "://")
		if !found {
			scheme, host = "http", settings.URL
		}
		settings.URL = scheme + "://" + url.UserPassword(user, password).String() + "@" + host
	}
}

// tls takes stores as Kafka's type PEM has them: a key and its certificates are in one file.
func (o *options) tls() (files secrets.TLSFiles) {
	const pem = "the store must be a PEM file, which has no password: convert a JKS or PKCS12 one with keytool and openssl"
	o.refuse("ssl.truststore.password", pem)
	o.refuse("ssl.keystore.password", pem)
	check := func(name string, set func(path string)) {
		if option, ok := o.find(name); ok {
			set(option.Value)
			if _, err := files.Config(); err != nil {
				o.fail(option.ValuePos, "'%s' must be a PEM file: %v", option.Key, err)
			}
		}
	}
	check("ssl.truststore.location", func(path string) { files.CA = path })
	check("ssl.keystore.location", func(path string) { files.Cert, files.Key = path, path })
	return files
}
