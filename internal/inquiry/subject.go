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

// Account says what is held on a person, and in an erasure what goes.
type Account struct {
	// Subject is the key with the person's pseudonym.
	Subject  string    `json:"subject"`
	Holdings []Holding `json:"holdings"`
	// Unreached are the places that may have more, which somebody else must see to.
	Unreached []string `json:"unreached"`
	// Faults are the places that should have been searched, and could not be.
	Faults []string `json:"faults,omitempty"`
	// Refusal says why nothing may be erased, and Erased that what does not stay has been.
	Refusal string `json:"refusal,omitempty"`
	Erased  bool   `json:"erased,omitempty"`
}

// Holding counts the person's messages in one place.
type Holding struct {
	Place string `json:"place"`
	Count int    `json:"count"`
	// Stays says why an erasure leaves them.
	Stays string `json:"stays,omitempty"`
}

// Going counts what an erasure takes.
func (a Account) Going() (n int) {
	for _, h := range a.Holdings {
		if h.Stays == "" && a.Refusal == "" {
			n += h.Count
		}
	}
	return n
}

// Err says why the account is not of a whole export or erasure, or is nil.
func (a Account) Err() error {
	reasons := slices.Clone(a.Faults)
	for _, h := range a.Holdings {
		if h.Stays != "" {
			reasons = append(reasons, fmt.Sprintf("%s keeps %d: %s", h.Place, h.Count, h.Stays))
		}
	}
	if a.Refusal != "" {
		return fmt.Errorf("nothing is erased, since %s", a.Refusal)
	} else if reasons != nil {
		return fmt.Errorf("it is not complete: %s", strings.Join(reasons, "; "))
	}
	return nil
}

// Item is one thing that is held on a person: a message, or what a tap has recorded of one.
type Item struct {
	Place string `json:"place"`
	// Ref finds it there.
	Ref string `json:"ref,omitempty"`
	*shown.Message
	Events []Event `json:"events,omitempty"`
}

// Erasure asks for a person's messages to be erased.
type Erasure struct {
	Reason string `json:"reason"`
	// Undelivered also takes the copies in spools and the dead letters that have not been sent again.
	Undelivered bool `json:"undelivered,omitempty"`
}

const eraseAction = "subject erase"

// A sweep goes through every place that Sakia keeps messages in. It exports, or plans an erasure, or carries one out.
type sweep struct {
	*Desk
	*person
	Account
	export  func(Item) error
	erasure *Erasure
	apply   bool

	duties   map[string]time.Duration // by store:NAME, or a tap's ID
	mentions map[string][]string      // the references, by place
	scans    map[string]*scan         // of the stores, which the erasure need not repeat
}

func (d *Desk) newSweep(ctx context.Context, search string) (*sweep, error) {
	q, err := d.parseQuery(ctx, search)
	if err != nil {
		return nil, err
	} else if q.name == trail.IDKey {
		return nil, invalid("a person is found by a key that a tap declares, or that sakia store index has added; id is a message's")
	}
	s := &sweep{Desk: d, duties: map[string]time.Duration{}, scans: map[string]*scan{}}
	duties, err := catalogue.Duties.All(ctx, d.State)
	for _, duty := range duties {
		s.duties[duty.Owner] = duty.Period
	}
	s.person = d.newPerson(q)
	return s, err
}

// Export gives each thing that is held on a person to write. The person is given as KEY=VALUE.
func (d *Desk) Export(ctx context.Context, search string, write func(Item) error) (Account, error) {
	s, err := d.newSweep(ctx, search)
	if err != nil {
		return Account{}, err
	}
	s.export = write
	err = d.audited(ctx, "subject export", s.subject, "", func() error { return s.run(ctx) })
	return s.Account, err
}

// Erase shows confirm what would go, and if that returns true erases it. What a duty or a lack of Undelivered keeps stays, and a
// legal hold on a store that has any of it keeps everything.
func (d *Desk) Erase(ctx context.Context, search string, e Erasure, confirm func(Account) (bool, error)) (Account, error) {
	s, err := d.newSweep(ctx, search)
	if err != nil {
		return Account{}, err
	} else if strings.TrimSpace(e.Reason) == "" {
		return Account{}, invalid("an erasure needs a reason, which stays in the stores' chains")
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
		incomplete = s.Err() // which the audit log then has as a failure
		return incomplete
	})
	if incomplete != nil && errors.Is(err, incomplete) {
		err = nil
	}
	return s.Account, err
}

// conceal keeps the person out of a reason.
func (s *sweep) conceal(reason string) string {
	_, token, _ := strings.Cut(s.subject, "=")
	return s.mention.ReplaceAllStringFunc(reason, func(word string) string { return strings.Replace(word, s.value, token, 1) })
}

// run takes the places in the order in which messages move through them, so that none slips past.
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

// A find is a message that may be the person's.
type find struct {
	place, ref  string
	message     *route.Exchange
	keys        trail.Keys
	undelivered bool
}

// sift reports whether a message is to be erased now.
func (s *sweep) sift(ctx context.Context, f find) (bool, error) {
	s.Engine.Scope().Adopt(f.message)
	theirs, mentions := s.is(ctx, f.message, f.keys)
	if !theirs && mentions {
		s.mentions[f.place] = append(s.mentions[f.place], f.ref)
	}
	if !theirs {
		return false, nil
	}
	return s.take(f, s.duty(route.Text(f.message.Headers.Get("tap_id")), f.message.Origin.Time))
}

// take counts a message that is the person's, and reports whether it is to be erased now. stays is why it may not be.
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
		stays = "they are not delivered yet, and go only with --undelivered"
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

// duty returns why what a store or a tap has had since a time must be kept, or "".
func (s *sweep) duty(owner string, since time.Time) string {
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
	return fmt.Sprintf("%s has a keepAtLeast duty of %s", owner, length)
}

func (s *sweep) record() archive.Erasure {
	return archive.Erasure{Subject: s.subject, Who: s.Who, Reason: s.erasure.Reason, Time: time.Now().UTC()}
}
