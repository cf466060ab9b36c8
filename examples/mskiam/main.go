// Mskiam is word count with a SASL mechanism of the program's own: that of Amazon MSK's IAM.
// Every command logs in with it.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/aws"

	"github.com/weirstream/weir/apps/wordcount"
	"github.com/weirstream/weir/cmd/cli"
	"github.com/weirstream/weir/config"
)

func main() {
	app := wordcount.App()
	app.Configure = func(s *config.Settings) {
		s.TLS.Enabled = true
		s.KafkaOptions = append(s.KafkaOptions, kgo.SASL(aws.ManagedStreamingIAM(credentials)))
	}
	cli.Main(app)
}

// credentials is called for each login, so it follows a file that is renewed. The file has
// what `aws configure export-credentials` prints. A program that links AWS's SDK would
// call its provider's Retrieve here.
func credentials(context.Context) (aws.Auth, error) {
	var keys struct{ AccessKeyID, SecretAccessKey, SessionToken string }
	text, err := os.ReadFile(os.Getenv("MSK_CREDENTIALS_FILE"))
	if err == nil && (json.Unmarshal(text, &keys) != nil || keys.SecretAccessKey == "") { // its error may quote a secret
		err = errors.New("it is not JSON with an AccessKeyId and a SecretAccessKey")
	}
	if err != nil {
		return aws.Auth{}, fmt.Errorf("MSK_CREDENTIALS_FILE: %w", err)
	}
	return aws.Auth{AccessKey: keys.AccessKeyID, SecretKey: keys.SecretAccessKey, SessionToken: keys.SessionToken}, nil
}
