package inquiry

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/hkdf"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/private"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
)

// Report is the result of a reconciliation.
type Report struct {
	Time    time.Time `json:"time"`
	Who     string    `json:"who"`
	Source  string    `json:"source"`
	Store   string    `json:"store"`
	Since   time.Time `json:"since,omitzero"`
	Until   time.Time `json:"until,omitzero"`
	Offsets string    `json:"offsets,omitempty"`
	Tap     string    `json:"tap,omitempty"`
	Channel string    `json:"channel,omitempty"`
	// Lanes lists the ranges that were read. Heads records each store's newest entry at the time.
	Lanes []Run  `json:"lanes"`
	Heads []Head `json:"heads"`
	// Counts contains a count for each of [Verdicts]. The counts add up to Messages.
	Messages int64            `json:"messages"`
	Counts   map[string]int64 `json:"counts"`
	Missing  []Missing        `json:"missing"`
	Notes    []string         `json:"notes,omitempty"`

	earliest int64 // the time of the oldest missing message
}

// Run is a range of consecutive messages in a partition, a folder or a store. First and Last are positions, file names
// or entry numbers.
type Run struct {
	Lane     string `json:"lane"`
	First    string `json:"first"`
	Last     string `json:"last"`
	Messages int64  `json:"messages"`
}

// Missing is a range of messages that a store lacks.
type Missing struct {
	Run
	Store string `json:"store"`
	Why   string `json:"why"`
}

// Head is the newest entry of a store. Its hash covers all earlier entries.
type Head struct {
	Store string        `json:"store"`
	Entry int64         `json:"entry"`
	Hash  string        `json:"hash"`
	Gaps  []archive.Gap `json:"gaps,omitempty"`
}

func (it *item) String() string {
	if it.seq == 0 {
		return cmp.Or(it.name, it.place)
	} else if it.place[0] == 0 { // no position; do not show the ID, which may be personal
		return "entry " + strconv.FormatInt(it.seq, 10)
	}
	return fmt.Sprintf("entry %d (%s)", it.seq, it.place)
}

func (r *Report) add(b *book, store string, again bool) {
	var previous *item
	for _, it := range b.items {
		name := it.String()
		if n := len(r.Lanes); n == 0 || r.Lanes[n-1].Lane != it.lane {
			r.Lanes, previous = append(r.Lanes, Run{Lane: it.lane, First: name}), nil
		}
		r.Lanes[len(r.Lanes)-1].extend(name)
		if !again || it.verdict != stored && it.verdict != stub {
			r.Messages++
			r.Counts[verdictNames[it.verdict]]++
		}
		if verdictNames[it.verdict] == missing {
			if previous == nil || previous.verdict != it.verdict || previous.tap != it.tap || it.name != "" {
				r.Missing = append(r.Missing, Missing{Run{Lane: it.lane, First: name}, store, b.why(it)})
			}
			r.Missing[len(r.Missing)-1].extend(name)
			r.earliest = min(cmp.Or(r.earliest, it.time), it.time)
		}
		previous = it
	}
}

func (r *Run) extend(last string) { r.Last, r.Messages = last, r.Messages+1 }

// Err returns an error that counts the missing messages, or nil if there are none.
func (r Report) Err() error {
	if n := r.Counts[missing]; n > 0 {
		return fmt.Errorf("%d of %d messages are missing", n, r.Messages)
	}
	return nil
}

// signed is the JSON format of a report file. Signature is an Ed25519 signature over signedPrefix followed by the
// report as compact JSON.
type signed struct {
	Version   int             `json:"version"`
	Report    json.RawMessage `json:"report"`
	PublicKey string          `json:"public_key"`
	Signature []byte          `json:"signature"`
}

// signedPrefix ensures that a report's signature cannot be passed off as a seal's.
const reportVersion, signedPrefix = 1, "sakia-reconciliation-v1\n"

// Sign returns the content of a signed report file. If key is nil, Sign derives a key from the engine's secret.
func (d *Desk) Sign(r Report, key ed25519.PrivateKey) ([]byte, error) {
	if key == nil {
		secret, err := route.Internal(private.Key).Secret(d.Engine)
		if err != nil {
			return nil, err
		}
		seed, _ := hkdf.Key(sha256.New, secret, nil, "sakia report 1", ed25519.SeedSize) // the length is valid
		key = ed25519.NewKeyFromSeed(seed)
	}
	public, _ := x509.MarshalPKIXPublicKey(key.Public()) // it is of a known type
	text, _ := json.Marshal(r)                           // encoding text, numbers and times cannot fail
	file, err := json.MarshalIndent(signed{
		reportVersion, text, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public})), ed25519.Sign(key, append([]byte(signedPrefix), text...)),
	}, "", "  ")
	return append(file, '\n'), err
}

// ReadReport parses the content of a report file, and checks its signature against key. It also returns the key's
// fingerprint.
//
// If key is nil, ReadReport uses the public key in the file. That proves only that the file has not changed since
// somebody signed it, so the caller should compare the fingerprint with a trusted one.
func ReadReport(file string, key ed25519.PublicKey) (r Report, fingerprint string, err error) {
	var s signed
	text := bytes.NewBufferString(signedPrefix)
	decoder := json.NewDecoder(strings.NewReader(file))
	if decoder.DisallowUnknownFields(); decoder.Decode(&s) != nil || decoder.More() || s.Version != reportVersion || json.Compact(text, s.Report) != nil {
		return r, "", errors.New("it is not a report from sakia reconcile, or it is from a later Sakia")
	}
	if block, _ := pem.Decode([]byte(s.PublicKey)); key == nil && block != nil {
		public, _ := x509.ParsePKIXPublicKey(block.Bytes)
		key, _ = public.(ed25519.PublicKey)
	}
	if key == nil || !ed25519.Verify(key, text.Bytes(), s.Signature) {
		return r, "", errors.New("its signature is wrong: it has been changed, or was made with another key")
	}
	sum := sha256.Sum256(key)
	err = json.Unmarshal(s.Report, &r)
	return r, hex.EncodeToString(sum[:8]), err
}

// Seal returns the report's record of a store's newest entry, as a seal for [archive.Store.Verify].
func (r Report) Seal(store string) (archive.Seal, error) {
	i := slices.IndexFunc(r.Heads, func(h Head) bool { return h.Store == store })
	if i < 0 {
		return archive.Seal{}, fmt.Errorf("the report is not about the store %s", store)
	}
	link, err := hex.DecodeString(r.Heads[i].Hash)
	return archive.Seal{Entry: r.Heads[i].Entry, Link: link, Time: r.Time}, err
}
