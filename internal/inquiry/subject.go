package inquiry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/sakia-go/sakia/internal/catalogue"
	"github.com/sakia-go/sakia/internal/shown"
	"github.com/sakia-go/sakia/internal/trail"
	"github.com/sakia-go/sakia/route"
	"github.com/sakia-go/sakia/route/archive"
	"github.com/sakia-go/sakia/route/state"
)

// Account describes the data that is stored about a person and, for an erasure, how much of it is removed.
type Account struct {
	// Subject is KEY=PSEUDONYM, which identifies the person without revealing the value.
	Subject  string    `json:"subject"`
	Holdings []Holding `json:"holdings"`
	// Unreached lists the places that may contain more data, which somebody must handle outside Sakia.
	Unreached []string `json:"unreached"`
	// Faults lists the errors from places that should have been searched and could not be.
	Faults []string `json:"faults,omitempty"`
	// Refusal, if set, is the reason why nothing may be erased. Erased is true once every holding without a Stays
	// reason has been erased.
	Refusal string `json:"refusal,omitempty"`
	Erased  bool   `json:"erased,omitempty"`
}

// Holding counts the person's messages in one place.
type Holding struct {
	Place string `json:"place"`
	Count int    `json:"count"`
	// Stays, if set, is the reason why an erasure keeps these messages.
	Stays string `json:"stays,omitempty"`
}

// Going returns the number of messages and records that the erasure removes.
func (a Account) Going() (n int) {
	for _, h := range a.Holdings {
		if h.Stays == "" && a.Refusal == "" {
			n += h.Count
		}
	}
	return n
}

// Err returns an error that explains why the export or erasure is incomplete, or nil if it is complete.
func (a Account) Err() error {
	reasons := slices.Clone(a.Faults)
	for _, h := range a.Holdings {
		if h.Stays != "" {
			reasons = append(reasons, fmt.Sprintf("%s (%d kept): %s", h.Place, h.Count, h.Stays))
		}
	}
	if a.Refusal != "" {
		return fmt.Errorf("nothing is erased, since %s", a.Refusal)
	} else if reasons != nil {
		return fmt.Errorf("the result is incomplete: %s", strings.Join(reasons, "; "))
	}
	return nil
}

// Item is one piece of data about a person: a message, or a tap's records of messages.
type Item struct {
	Place string `json:"place"`
	// Ref locates the item within Place.
	Ref string `json:"ref,omitempty"`
	*shown.Message
	Events []Event `json:"events,omitempty"`
}

// Erasure asks for a person's messages to be erased.
type Erasure struct {
	Reason string `json:"reason"`
	// Undelivered also erases copies that are still in spools, and dead letters that have not been redriven.
	Undelivered bool `json:"undelivered,omitempty"`
}

const eraseAction = "subject erase"

// A sweep searches every place where Sakia stores messages, for the messages of one person. It exports them if erasure
// is nil. Otherwise it plans an erasure, or carries the erasure out if apply is set.
type sweep struct {
	*Desk
	*person
	Account
	export  func(Item) error
	erasure *Erasure
	apply   bool

	duties   map[string]time.Duration // minimum retention, by store:NAME or tap ID
	mentions map[string][]string      // messages that only mention the person, by place
	scans    map[string]*scan         // by store name; the erasure reuses the plan's scans
}

func (d *Desk) newSweep(ctx context.Context, search string) (*sweep, error) {
	q, err := d.parseQuery(ctx, search)
	if err != nil {
		return nil, err
	} else if q.name == trail.IDKey {
		return nil, invalid("a person is found by a key that a tap declares, or that sakia store index has added; the key id identifies a message, not a person")
	}
	s := &sweep{Desk: d, duties: map[string]time.Duration{}, scans: map[string]*scan{}}
	duties, err := catalogue.Duties.All(ctx, d.State)
	for _, duty := range duties {
		s.duties[duty.Owner] = duty.Period
	}
	s.person = d.newPerson(q)
	return s, err
}

// Export calls write for each item that is stored about a person. search identifies the person, as KEY=VALUE.
func (d *Desk) Export(ctx context.Context, search string, write func(Item) error) (Account, error) {
	s, err := d.newSweep(ctx, search)
	if err != nil {
		return Account{}, err
	}
	s.export = write
	err = d.audited(ctx, "subject export", s.subject, "", func() error { return s.run(ctx) })
	return s.Account, err
}

// Erase plans the erasure of a person's data, passes the plan to confirm, and carries it out if confirm returns true.
// It keeps messages that are within a minimum retention, and keeps undelivered messages unless e.Undelivered is set. If
// a store that contains any of the person's messages is under a legal hold, nothing is erased anywhere.
func (d *Desk) Erase(ctx context.Context, search string, e Erasure, confirm func(Account) (bool, error)) (Account, error) {
	s, err := d.newSweep(ctx, search)
	if err != nil {
		return Account{}, err
	} else if strings.TrimSpace(e.Reason) == "" {
		return Account{}, invalid("an erasure needs a reason, which is recorded in the stores")
	}
	s.erasure = &Erasure{s.conceal(e.Reason), e.Undelivered}
	if err := d.audited(ctx, "subject search", s.subject, s.erasure.Reason, func() error { return s.run(ctx) }); err != nil {
		return s.Account, err
	} else if agreed, err := confirm(s.Account); !agreed || err != nil {
		return s.Account, err
	}
	var incomplete error
	err = d.audited(ctx, eraseAction, s.subject, s.erasure.Reason, func() error {
		if s.apply = s.Refusal == ""; s.apply {
			if err := cmp.Or(s.run(ctx), s.purge(ctx)); err != nil {
				return err
			}
		}
		incomplete = s.Err() // so that the audit log records a failure
		return incomplete
	})
	if incomplete != nil && errors.Is(err, incomplete) {
		err = nil
	}
	return s.Account, err
}

// conceal replaces the person's value with its pseudonym in the reason for an erasure, since the reason is stored.
func (s *sweep) conceal(reason string) string {
	_, token, _ := strings.Cut(s.subject, "=")
	return s.mention.ReplaceAllStringFunc(reason, func(word string) string { return strings.Replace(word, s.value, token, 1) })
}

// run searches the places in the order in which messages move through them, so that a message that moves during the
// sweep is not missed.
func (s *sweep) run(ctx context.Context) error {
	s.Account, s.mentions = Account{Subject: s.subject, Holdings: []Holding{}, Unreached: []string{}}, map[string][]string{}
	if s.doubt != "" {
		s.Faults = append(s.Faults, s.doubt)
	}
	for _, step := range []func(context.Context) error{s.spools, s.deadLetters, s.stores, s.journals, s.lakes, s.trails, s.nameTheRest} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	if len(s.Holdings) == 0 {
		s.Unreached = append(s.Unreached, s.limits()[1:]...)
	}
	return nil
}

func (s *sweep) purge(ctx context.Context) error {
	evidence, err := state.EvidenceOf(s.State)
	if s.Erased = true; err != nil {
		return err
	}
	remains, err := evidence.Purge(ctx)
	if err != nil {
		s.Faults = append(s.Faults, err.Error()+"; run the erasure again")
	} else {
		s.Unreached = append(s.Unreached, remains)
	}
	return nil
}

// A find is a candidate: a message that may belong to the person.
type find struct {
	place, ref  string
	message     *route.Exchange
	keys        trail.Keys
	undelivered bool
}

// sift checks whether a message belongs to the person, handles it with take if so, and reports whether the caller must
// erase it now.
func (s *sweep) sift(ctx context.Context, f find) (bool, error) {
	s.Engine.Scope().Adopt(f.message)
	theirs, mentions := s.is(ctx, f.message, f.keys)
	if !theirs && mentions {
		s.mentions[f.place] = append(s.mentions[f.place], f.ref)
	}
	if !theirs {
		return false, nil
	}
	return s.take(f, s.minRetention(route.Text(f.message.Headers.Get("tap_id")), f.message.Origin.Time))
}

// take counts one of the person's messages, and exports it if the sweep is an export. It reports whether the caller
// must erase the message now. stays, if not empty, is a reason why the message must be kept.
func (s *sweep) take(f find, stays string) (bool, error) {
	if s.erasure == nil {
		s.count(f.place, "", 1)
		item := Item{Place: f.place, Ref: f.ref}
		if f.message != nil {
			item.Message = shown.Of(f.message, shown.Whole)
		}
		return false, s.export(item)
	}
	if stays == "" && f.undelivered && !s.erasure.Undelivered {
		stays = "they are not delivered yet; give --undelivered to erase them"
	}
	s.count(f.place, stays, 1)
	return s.apply && stays == "", nil
}

func (s *sweep) count(place, stays string, n int) {
	if i := slices.IndexFunc(s.Holdings, func(h Holding) bool { return h.Place == place && h.Stays == stays }); i >= 0 {
		s.Holdings[i].Count += n
	} else if n > 0 {
		s.Holdings = append(s.Holdings, Holding{place, n, stays})
	}
}

// minRetention returns the reason why a message that a store or a tap received at since must be kept. It returns "" if
// no minimum retention applies.
func (s *sweep) minRetention(owner string, since time.Time) string {
	period := s.duties[owner]
	if period == 0 || time.Since(since) >= period {
		return ""
	}
	if !strings.HasPrefix(owner, "store:") {
		owner = "the tap " + owner
	}
	length := period.String()
	if day := 24 * time.Hour; period >= day {
		length = count(int(period/day), "day", "days")
	}
	return fmt.Sprintf("%s has a minimum retention (keepAtLeast) of %s", owner, length)
}

func (s *sweep) record() archive.Erasure {
	return archive.Erasure{Subject: s.subject, Who: s.Who, Reason: s.erasure.Reason, Time: time.Now().UTC()}
}
