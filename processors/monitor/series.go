package monitor

import (
	"fmt"
	"math"
	"time"
)

const (
	// unusual is the alert threshold in standard deviations. Chance alone exceeds it in about one window in 150,000.
	unusual = 4.5
	// missing is how many expected messages must fail to arrive before a silence is reported. A gap of 20 is far less
	// likely by chance than a deviation of unusual.
	missing = 20
	// weeks is the number of weeks in the moving mean of the usual volume.
	weeks = 4
	// Volumes vary from week to week by more than chance explains. This relative spread starts as guessedSpread and is
	// then measured, but is never assumed to be below leastSpread.
	guessedSpread, leastSpread = 0.15, 0.10
	// A share is evaluated only after shareMessages messages. It may drift by shareSpread, on the arcsine scale.
	shareMessages, shareSpread = 500, 0.05
)

// A series is the learned baseline of volume and share for one key.
type series struct {
	First int64 `json:"first"`
	// Usual is the usual volume of each window, indexed by the second of the week at which the window starts.
	Usual map[int]usual `json:"usual"`
	// Variance is the relative variance of the volume, in addition to the variance that chance explains.
	Variance float64 `json:"variance"`
	// Missed is how many messages were expected during the current silence, which began at the time Silent.
	Missed float64 `json:"missed"`
	Silent int64   `json:"silent"`
	// Matches and Total are message counts that decay exponentially over about a week.
	Matches     float64 `json:"matches"`
	Total       float64 `json:"total"`
	VolumeAlarm bool    `json:"volume_alarm"`
	ShareAlarm  bool    `json:"share_alarm"`
}

type usual struct {
	Mean  float64 `json:"m"`
	Weeks float64 `json:"w"`
}

func newSeries(first int64) *series {
	return &series{First: first, Usual: map[int]usual{}, Variance: guessedSpread * guessedSpread}
}

// closed is a finished window of one key, ready to be evaluated.
type closed struct {
	*findings
	key           string
	start, length int64
	tally
}

func (w closed) period() string {
	return fmt.Sprintf("in the %v from %s", time.Duration(w.length)*time.Millisecond, spell(w.start))
}

func (s *series) judge(w closed) {
	local := time.UnixMilli(w.start)
	slot := ((int(local.Weekday())*24+local.Hour())*60+local.Minute())*60 + local.Second()
	u, count := s.Usual[slot], float64(w.Count)
	if u.Weeks > 0 && s.judgeVolume(w, u, local) {
		// Clamp, so that an incident barely moves the baseline but a lasting change still does.
		count = min(max(count, u.Mean/2), 2*u.Mean+missing)
	}
	u.Weeks = min(u.Weeks+1, weeks)
	u.Mean += (count - u.Mean) / u.Weeks
	s.Usual[slot] = u
	if w.Count > 0 {
		s.judgeShare(w)
	}
}

func (s *series) judgeVolume(w closed, u usual, local time.Time) (odd bool) {
	// The square root of a Poisson count has a standard deviation of about 0.5, whatever the count.
	count, doubt := float64(w.Count), 1+1/u.Weeks
	variance := doubt * (1 + max(s.Variance, leastSpread*leastSpread)*u.Mean)
	odd = 2*math.Abs(math.Sqrt(count+3.0/8)-math.Sqrt(u.Mean+3.0/8)) > unusual*math.Sqrt(variance)
	if w.Count > 0 || s.Silent == 0 {
		s.Missed, s.Silent = 0, 0
	}
	if w.Count == 0 {
		if s.Missed += u.Mean; s.Silent == 0 {
			s.Silent = w.start
		}
		if odd = s.Missed >= missing; odd && s.Missed-u.Mean < missing {
			w.alert("silence", w.key, s.Silent, fmt.Sprintf("about %.0f messages from %s to %s", s.Missed, spell(s.Silent), spell(w.start+w.length)), "none")
		}
	} else if odd && !s.VolumeAlarm {
		w.alert("volume", w.key, w.start, fmt.Sprintf("about %.0f messages %s, as is usual for %s", u.Mean, w.period(), local.Format("Monday at 15:04")), fmt.Sprint(w.Count))
	}
	if s.VolumeAlarm = odd; !odd && u.Mean >= 50 {
		s.Variance += (((count-u.Mean)*(count-u.Mean)/doubt-u.Mean)/(u.Mean*u.Mean) - s.Variance) / 50
	}
	return odd
}

func (s *series) judgeShare(w closed) {
	count, matches := float64(w.Count), float64(w.Matches)
	if s.Total >= shareMessages && w.start-s.First >= (24*time.Hour).Milliseconds() {
		// After the arcsine transform, a share of n messages has a standard deviation of about 1/√n, whatever the
		// share.
		angle := func(share float64) float64 { return 2 * math.Asin(math.Sqrt(share)) }
		odd := math.Abs(angle(matches/count)-angle(s.Matches/s.Total)) > unusual*math.Sqrt(1/count+1/s.Total+shareSpread*shareSpread)
		if odd && !s.ShareAlarm {
			w.alert("share", w.key, w.start, fmt.Sprintf("about %.1f%% to match", 100*s.Matches/s.Total),
				fmt.Sprintf("%.1f%%, which is %d of %d %s", 100*matches/count, w.Matches, w.Count, w.period()))
		}
		if s.ShareAlarm = odd; odd {
			count, matches = count/4, matches/4
		}
	}
	fade := 1 - float64(w.length)/float64(week.Milliseconds())
	s.Matches, s.Total = fade*s.Matches+matches, fade*s.Total+count
}
