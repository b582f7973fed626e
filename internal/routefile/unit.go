package routefile

import "github.com/sakia-go/sakia/route"

// Unit is a route of a project, with what tells whether it has changed.
type Unit struct {
	Route route.Definition
	// File is where it is defined, and Text all of that file. Text is empty for a file that another has imported.
	File, Text string
	// Written is a digest of its entry as that is written. Resolved is one of all that the route is built from: the values of
	// its placeholders too, and the rules, templates, beans and files that it uses. The IDs of its helpers are not in it.
	Written, Resolved string
	// IsHelper marks a route that a use of a Kamelet or a bean has become. Helpers has the IDs of those that this one needs.
	IsHelper bool
	Helpers  []string
}

// Revision is the text of a route file that is to be loaded with a project's properties and definitions.
type Revision struct {
	// Path is where the file would lie. If it is one of the project's, that file's own definitions are left out.
	Path, Text string
	// Sandboxed is for an engine in which nothing may have side effects.
	Sandboxed bool
	// Key, if set, takes the place of the project's key for pseudonyms.
	Key []byte
}
