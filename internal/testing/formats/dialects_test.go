package formats

import (
	"bytes"
	"strings"
	"testing"

	"github.com/weirstream/weir/internal/wire/record"
)

const dialectsSample = "testdata/v1/dialects.json.gz"

func asSampled(record string) string { return itemSchema(record, "") }

func withComment(record string) string {
	return strings.Replace(asSampled(record), `"fields"`, `"doc":"What was sold","fields"`, 1)
}

func TestStoredKeysAreFoundUnderANewSchemaIDAndANewSpellingOfJSON(t *testing.T) {
	for _, from := range []string{"changelogs", "state directory"} {
		t.Run(from, func(t *testing.T) {
			schemas, stored := startRegistry(t), readSample(t, dialectsSample)
			s := newSite(t, dialects(schemas, withComment).App)
			s.loadTopics(stored, true)
			if from == "state directory" {
				s.loadFiles(stored)
			}
			s.check(s.admitAnew()) // as at the next start, from what the first has recorded
			s.expectResults(dialects(schemas, asSampled), stored)
		})
	}
}

func TestStoredKeysOfAnotherSchemaAreRefused(t *testing.T) {
	schemas := startRegistry(t)
	for _, changed := range itemRecords {
		s := newSite(t, dialects(schemas, func(record string) string {
			if record == changed {
				return itemSchema(record, `,{"name":"size","type":"int","default":0}`)
			}
			return asSampled(record)
		}).App)
		s.fillTopics(readSample(t, dialectsSample), true)
		if err := s.admitAnew(); err == nil || !strings.Contains(err.Error(), "has keys that this version would not find again") {
			t.Errorf("%s: %v", changed, err)
		}
	}
}

func TestKeysThatWereStoredUnderTwoIDsAreRefused(t *testing.T) {
	const changelog, commentedID = "dialects-direct-changelog", 6
	schemas := startRegistry(t)
	for name, c := range map[string]struct {
		deleted bool
		abandon []string
		refusal string
	}{
		"both in use":      {refusal: "has keys under several schema IDs"},
		"one is deleted":   {deleted: true},
		"one is abandoned": {abandon: []string{"direct"}},
	} {
		s, stored := newSite(t, dialects(schemas, withComment).App), readSample(t, dialectsSample)
		log := &stored.Topics[changelog][0].Records
		twin := record.Raw{Key: bytes.Clone((*log)[0].Key), Value: (*log)[0].Value}
		twin.Key[4] = commentedID
		*log = append(*log, twin)
		if c.deleted {
			*log = append(*log, record.Raw{Key: twin.Key})
		}
		s.fillTopics(stored, true)
		s.Settings.Abandon = c.abandon
		err := s.admitAnew()
		if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
