package savepoint

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/weirstream/weir/internal/manifest"
	"github.com/weirstream/weir/internal/move/cut"
	"github.com/weirstream/weir/internal/storage"
	"github.com/weirstream/weir/internal/wire/record"
)

func TestACutComesBackAsItWas(t *testing.T) {
	p, want := newPlace(t), sample(strings.Repeat("long-", 49), "orders", 0)
	folder := storage.Folder(t.TempDir())
	info, err := Write(t.Context(), folder, want, p.saver().Scratch, nil)
	p.check(err)
	listed, err := List(t.Context(), folder)
	p.check(err)
	if !slices.Equal(listed, []Info{info}) || info.App != want.App || info.AppName != "orders" || info.Entries != 5 || !strings.HasPrefix(info.Name, "20300101T120000.000Z-long-") {
		t.Errorf("it has written %+v, and lists %+v", info, listed)
	}
	got, err := Open(t.Context(), folder, info.Name)
	p.check(err)
	unread, err := contents(t.Context(), got.Queues)
	p.check(err)
	if !slices.Equal(unread, []string{`hop/0@40 "" "first pack"`, `hop/0@300 "" "second"`}) {
		t.Errorf("the queue has %q", unread)
	}
	if log := got.Stores["counts"]; !log.Collapsed || !slices.Equal(log.Ends, []int64{2, 1}) || log.MaxRecordBytes != 1<<20 || Digest(got) != info.Digest {
		t.Errorf("the changelog is %+v", log)
	}
	got.Stores, got.Queues = want.Stores, want.Queues
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got\n%+v, want\n%+v", got, want)
	}
}

func TestAStoreHasEachKeysLastValue(t *testing.T) {
	for seed := range uint64(30) {
		random, p, c := rand.New(rand.NewPCG(seed, 0)), newPlace(t), sample("a", "", 0)
		partitions := make([][]record.Raw, 1+random.IntN(4))
		var want []string
		for partition := range partitions {
			last := map[string]string{}
			for range random.IntN(3) * random.IntN(60) {
				key := strings.Repeat(string([]byte{byte(random.IntN(4))}), random.IntN(3)*70)
				last[key] = strings.Repeat("v", random.IntN(3)*random.IntN(100))
				change := put(key, last[key])
				if random.IntN(4) == 0 {
					delete(last, key)
					change.Value = nil
				}
				partitions[partition] = append(partitions[partition], change)
			}
			for _, key := range slices.Sorted(maps.Keys(last)) {
				want = append(want, fmt.Sprintf("counts/%d@0 %q %q", partition, key, last[key]))
			}
		}
		c.Stores["counts"] = logOf(partitions...)
		saver := p.saver()
		saver.MaxPartBytes = 1 + random.Int64N(1+int64(seed*seed))
		info, err := saver.Write(t.Context(), c)
		p.check(err)
		opened, err := Open(t.Context(), p, info.Name)
		p.check(err)
		if got, err := contents(t.Context(), opened.Stores); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d gives %q and %v, want %q", seed, got, err, want)
		}
	}
}

func TestAManifestOfTheFirstReleaseComesBack(t *testing.T) {
	p, c := newPlace(t), sample("a", "", 0)
	m, err := manifest.Decode([]byte(`{"version":1,"replays":1,"retired":["gone"],"inputs":{"in":{"id":"01","stage":"s","start":[3,0]},"hop":{"repartition":true}},` +
		`"stores":{"counts":{"changelogId":"02","settings":"pending calls","inputs":["in"]}}}`))
	p.check(err)
	c.Manifest = m
	opened, err := Open(t.Context(), p, p.save(c).Name)
	p.check(err)
	if !reflect.DeepEqual(opened.Manifest, m) || !opened.Manifest.Migrating() {
		t.Errorf("got\n%s, want\n%s", opened.Manifest.Encode(), m.Encode())
	}
}

func TestDamageToAnyFileIsRefused(t *testing.T) {
	whole := newPlace(t)
	older, newest := whole.save(sample("a", "", 0)), whole.save(sample("a", "", 1))
	files := whole.files(Folder(newest.Name))
	for i, file := range files {
		blob := whole.blobs[file]
		damages := [][]byte{nil, {}, blob[:len(blob)-1], append(bytes.Clone(blob), 0),
			whole.blobs[files[(i+1)%len(files)]], whole.blobs[strings.Replace(file, newest.Name, older.Name, 1)]}
		for at := range blob {
			flipped := bytes.Clone(blob)
			flipped[at] ^= 1
			damages = append(damages, flipped)
		}
		for _, damage := range slices.DeleteFunc(damages, func(b []byte) bool { return bytes.Equal(b, blob) }) {
			p := whole.copied("", "")
			if p.blobs[file] = damage; damage == nil {
				delete(p.blobs, file)
			}
			_, _, err := Find(t.Context(), p, "a")
			wantError(t, err, newest.Name, "is damaged", strings.TrimPrefix(file, Folder(newest.Name)+"/"))
			_, _, err = Find(t.Context(), p.copied(Folder(newest.Name)+"/", ""), "a")
			wantError(t, err, "the savepoint is damaged")
		}
	}
}

func TestAPartThatChangesOnceItIsCheckedIsRefused(t *testing.T) {
	p := newPlace(t)
	name := p.save(sample("a", "", 0)).Name
	opened, err := Open(t.Context(), p, name)
	p.check(err)
	p.blobs[Folder(name)+"/"+partFile(1)] = p.blobs[Folder(name)+"/"+partFile(0)]
	_, err = contents(t.Context(), opened.Stores)
	wantError(t, err, "is damaged", partFile(1))
}

func TestAHeaderThatWeirDidNotWriteIsRefused(t *testing.T) {
	p := newPlace(t)
	name := p.save(sample("a", "", 0)).Name
	file := Folder(name) + "/" + headerFile
	_, body, _ := strings.Cut(string(p.blobs[file]), "\n")
	p.blobs[file] = seal(version+1, []byte(body))
	_, err := Open(t.Context(), p, name)
	wantError(t, err, "format version 2")
	for _, c := range [][3]string{
		{`"version":2`, `"version":9`, "manifest has format version 9"},
		{`"partBytes":16`, `"partBytes":0`, "size of parts"},
		{`"partBytes":16`, `"partBytes":1099511627776`, "size of parts"},
		{`"parts":[`, `"parts":[1,`, "number of parts"},
		{`"ends":[2,1]`, `"ends":[2,1,1]`, `log "counts"`},
		{`"sizes":[`, `"sizes":[-`, `log "counts"`},
		{`"sizes":[`, `"sizes":[9223372036854775`, `log "counts"`},
		{`"name":"counts"`, `"name":"other"`, `store "other"`},
		{`"name":"hop","ends"`, `"name":"in","ends"`, `repartition "in"`},
		{`"partitions":2`, `"partitions":2000000000`, `input "in"`},
		{`"partitions":2`, `"home":{"width":-1}`, `input "in"`},
		{`"partitions":2`, `"formers":[{}]`, `input "in"`},
		{`"1":{"offset"`, `"-1":{"offset"`, `position in "in"`},
		{`"id":"01`, `"id":"`, `topic "input"`},
		{`"app":"a"`, `"app":"../a"`, "impossible app"},
		{`"stores":[`, `"stores":[` + strings.Repeat("{},", maxHeaderObjects), "larger than any"},
	} {
		p.blobs[file] = seal(version, []byte(strings.Replace(body, c[0], c[1], 1)))
		_, err := Open(t.Context(), p, name)
		wantError(t, err, c[2])
	}
}

func TestAKilledSaveOrDeletionLeavesAllOrNothing(t *testing.T) {
	for changes, finished := 0, false; !finished; changes++ {
		p := newPlace(t)
		p.killAfter(changes)
		info, err := p.saver().Write(t.Context(), sample("a", "", 0))
		if saved := p.names(); (err == nil) != (len(saved) == 1) {
			t.Fatalf("after %d changes it returns %v, and there are %v", changes, err, saved)
		}
		finished = err == nil && Delete(t.Context(), p, info.Name) == nil
		p.beforeChange, p.now = nil, noon.Add(leaseLength)
		p.save(sample("a", "", 10))
		files := 0
		for _, name := range p.names() {
			_, err := Open(t.Context(), p, name)
			p.check(err)
			files += len(p.files(Folder(name)+"/"+partPrefix)) + 1
		}
		if files != len(p.blobs) {
			t.Fatalf("after %d changes, %v are left", changes, p.files(""))
		}
	}
}

func TestASweepSparesASaveThatIsUnderWay(t *testing.T) {
	for pause, phrase := range map[time.Duration]string{leaseLength / 5: "", 2 * leaseLength: "held up"} {
		p := newPlace(t)
		var sweep func() error
		sweep = func() error {
			p.beforeChange, p.now = nil, p.now.Add(pause)
			p.check(Sweep(t.Context(), p, "a", p.now))
			p.beforeChange = sweep
			return nil
		}
		p.beforeChange = sweep
		info, err := p.saver().Write(t.Context(), sample("a", "", 0))
		if phrase != "" {
			wantError(t, err, phrase)
			continue
		}
		p.check(err)
		_, err = Open(t.Context(), p, info.Name)
		p.check(err)
	}
}

func TestFindTakesTheOneThatIsMeant(t *testing.T) {
	p := newPlace(t)
	_, _, err := Find(t.Context(), p, "blue", "orders")
	wantError(t, err, "has no savepoint")
	first, blue, other := p.save(sample("blue", "orders", 0)), p.save(sample("blue", "orders", 2)), p.save(sample("other", "clicks", 5))
	finds := func(in *place, id string, want Info) {
		t.Helper()
		if info, c, err := Find(t.Context(), in, id, "orders"); err != nil || !info.At.Equal(want.At) || !c.At.Equal(want.At) {
			t.Errorf("for %s it finds %+v and %v, want %s", id, info, err, want.Name)
		}
	}
	finds(p, "new", blue)
	finds(p.copied(root, ""), "blue", blue)
	finds(p.copied(Folder(first.Name)+"/", ""), "blue", first)
	finds(p.copied(Folder(first.Name), Folder("before-the-upgrade")), "blue", first)
	green := p.save(sample("green", "orders", 3))
	finds(p, "blue", blue)
	_, _, err = Find(t.Context(), p, "new", "orders")
	wantError(t, err, "several", blue.Name, green.Name)
	_, _, err = Find(t.Context(), p, "new", "payments")
	wantError(t, err, "no savepoint of this app", other.Name)
	p.blobs[Folder("renamed")+"/"+headerFile] = []byte("?")
	_, _, err = Find(t.Context(), p, "blue", "orders")
	wantError(t, err, "renamed is damaged")
	wantError(t, Delete(t.Context(), p, "../checkpoints"), "not the name")
}

func TestAScheduleListsOnlyItsOwn(t *testing.T) {
	p, own := newPlace(t), &Schedule{App: "a", Origin: [16]byte{1}, Instance: "one"}
	saveFor := func(s *Schedule, c *cut.Cut) Info {
		saver := p.saver()
		saver.Schedule = s
		info, err := saver.Write(t.Context(), c)
		p.check(err)
		return info
	}
	want := []Info{saveFor(own, sample("a", "", 0)), saveFor(&Schedule{App: "a", Origin: own.Origin, Instance: "two"}, sample("a", "", 1))}
	saveFor(nil, sample("a", "", 2))
	saveFor(&Schedule{App: "a", Origin: [16]byte{2}}, sample("a", "", 3))
	saveFor(&Schedule{App: "a-b", Origin: own.Origin}, sample("a-b", "", 4))
	maps.Copy(p.blobs, p.copied(Folder(want[0].Name), Folder(want[0].Name+"-kept")).blobs)
	p.blobs[Folder(saveFor(own, sample("a", "", 5)).Name)+"/"+headerFile] = seal(version+1, nil)
	if got, err := own.List(t.Context(), p); err != nil || !slices.Equal(got, want) {
		t.Errorf("it lists %+v and %v, want %+v", got, err, want)
	}
}
