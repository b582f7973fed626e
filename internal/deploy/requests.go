package deploy

// These are the bodies of the admin API's requests and responses, which the server and sakia ctl share.

// Request asks for a deploy.
type Request struct {
	Text
	Terms
}

// DiffRequest contains either a text to compare with the running routes, or two version numbers for [Manager.Diff].
type DiffRequest struct {
	Text
	From int `json:"from,omitempty"`
	To   int `json:"to,omitempty"`
}

// Diff is the response to a [DiffRequest].
type Diff struct {
	Diff string `json:"diff"`
}

// RollbackRequest contains the arguments of [Manager.Rollback].
type RollbackRequest struct {
	Route   string `json:"route,omitempty"`
	To      int    `json:"to,omitempty"`
	Why     string `json:"why,omitempty"`
	Discard bool   `json:"discard,omitempty"`
}

// ShadowRequest starts a shadow on live traffic. If Store is set, the shadow runs instead on the entries of that store
// which Since, Until, Channel and Tap select.
type ShadowRequest struct {
	Text
	Ignore  []string `json:"ignore,omitempty"`
	For     string   `json:"for,omitempty"`
	Store   string   `json:"store,omitempty"`
	Since   string   `json:"since,omitempty"`
	Until   string   `json:"until,omitempty"`
	Channel string   `json:"channel,omitempty"`
	Tap     string   `json:"tap,omitempty"`
}

// CaseRequest names a difference by its number in the shadow's report.
type CaseRequest struct {
	Difference int `json:"difference"`
}
