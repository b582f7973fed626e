// Package file is the component for file: URIs, which read and write the files of a folder.
//
// A file is read once it is finished, and moved aside once its message is safe. A file is written
// whole or not at all, never outside the folder, and never over other bytes unless the route says
// so. Start with [New].
package file

import (
	"time"

	"github.com/sakia-go/sakia/internal/textio"
	"github.com/sakia-go/sakia/route"
)

type options struct {
	Dir          string         `uri:"directoryName,path" doc:"Folder to read or write. It is made if need be."`
	FileName     string         `uri:"fileName" doc:"The one name to read, or the name to write under. It may be a Simple template, which a source fills in at each look. The default for writing is the name that came in."`
	Charset      textio.Charset `uri:"charset" doc:"Charset that the files are in, or that text is written in. By default bytes are written as they are."`
	FileExist    string         `uri:"fileExist" enum:"Suffix,Override,Append,Fail,Ignore" default:"Suffix" doc:"What to do when other bytes have the name. Suffix adds a hash of the content to it."`
	Delay        time.Duration  `uri:"delay" default:"500" doc:"Wait between looks at the folder. A file is read once it is the same at two looks."`
	Include      string         `uri:"include" doc:"Read only the files whose whole name matches this regular expression, in any letter case."`
	Exclude      string         `uri:"exclude" doc:"Skip the files whose whole name matches this regular expression, in any letter case."`
	Recursive    bool           `uri:"recursive" doc:"Read the folders within too."`
	Move         string         `uri:"move" default:".camel" doc:"Folder that finished files are moved to, within the one that is read unless it is absolute. With ${file:…} or ${date:…} in it, it gives the whole new name."`
	Delete       bool           `uri:"delete" doc:"Delete finished files instead."`
	Noop         bool           `uri:"noop" doc:"Leave finished files where they are. A restart reads them again."`
	Idempotent   string         `uri:"idempotent" enum:"true,false" doc:"If true, a file whose key has been routed is left where it is. If false, noop reads a file again at each look."`
	Key          string         `uri:"idempotentKey" doc:"A Simple template for that key, such as ${file:name}-${file:size}. The default is the file's absolute path."`
	Repository   string         `uri:"idempotentRepository" doc:"Keep the keys in the state layer, for ever, under this name. By default the latest 1,000 are in memory."`
	InitialDelay time.Duration  `uri:"initialDelay" doc:"Wait before the first look."`
	Most         int            `uri:"maxMessagesPerPoll" doc:"Files that one look takes at most, in the order of their names."`
	InFlight     int            `uri:"inFlight" default:"1000" min:"1" doc:"Files that may be unfinished at once."`
	// A source always waits until a file has settled, and a file is always written under a hidden name first.
	Tuning struct{} `inert:"readLock=none|changed|markerFile|fileLock|rename readLockCheckInterval readLockTimeout readLockMarkerFile readLockLoggingLevel tempPrefix tempFileName autoCreate=true sortBy=file:name|${file:name} useFixedDelay runLoggingLevel"`
}

// New returns the component for file: URIs.
func New() route.Component {
	return route.NewComponent("file", route.Endpoints[options]{From: newSource, To: newSink, Poll: newPoller, Browse: newBrowser})
}
