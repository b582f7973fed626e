package routefile

import "github.com/sakia-go/sakia/route"

// Unit is one route of a project, with the digests that show whether the route has changed.
type Unit struct {
	Route route.Definition
	// File is the file that defines the route, and Text is that file's whole content. Text is empty for an imported
	// file.
	File, Text string
	// Written is a digest of the route's entry as it is written. Resolved is a digest of everything that the route is
	// built from, which includes the values of its placeholders and the rules, templates, beans and files that it uses.
	// Resolved does not depend on the IDs of the route's helpers.
	Written, Resolved string
	// IsHelper marks a route that the loader generated for a use of a Kamelet or a bean. Helpers lists the IDs of the
	// helper routes that this route needs.
	IsHelper bool
	Helpers  []string
}

// Revision is the text of a route file that is to be loaded with a project's properties and definitions.
type Revision struct {
	// Path is where the file would be stored. If the project has a file at that path, the definitions in that file are
	// left out.
	Path, Text string
	// Sandboxed loads the routes for an engine in which nothing may have side effects.
	Sandboxed bool
	// Key, if set, replaces the project's key for pseudonyms.
	Key []byte
}
